"""Annotation files, in aspectra's own format and in those of other tools."""

from aspectra.formats.annotations.checks import aspects_of as aspects_of
from aspectra.formats.annotations.checks import validate as validate
from aspectra.formats.annotations.merging import merge_annotations as merge_annotations
from aspectra.formats.annotations.merging import review_key as review_key
from aspectra.formats.annotations.reading import read_annotations as read_annotations
from aspectra.formats.annotations.writing import write_annotations as write_annotations
