from aspectra.formats.files import encodable  # noqa: F401
