from aspectra.engine.base import Block, Source, blocks, reported, runs  # noqa: F401
