from aspectra.engine.threads import Arena, thaw  # noqa: F401
