from aspectra.formats.stop_words import read_stop_words


def test_words_may_be_separated_and_quoted_as_in_a_spreadsheet(tmp_path):
    (tmp_path / "stop.txt").write_bytes('# Ours\r\nthe, "a";café  # and more\r\ndon\'t\r\n'.encode("utf-16"))
    assert read_stop_words(tmp_path / "stop.txt") == ("the", "a", "café", "don't")
