from aspectra.kernels.meaning import unit as unit_rows  # noqa: F401
