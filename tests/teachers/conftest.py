from tests.teachers.mock_chat import server  # noqa: F401
