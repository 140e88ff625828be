from aspectra.engine import Driver, connect, open_engine  # noqa: F401
