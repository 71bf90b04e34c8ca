"""Pure codecs between `core.messages` and each wire shape."""
