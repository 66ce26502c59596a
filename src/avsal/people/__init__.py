"""Telling the people of one video apart: how each face track looks, and joining tracks into people."""
