"""Text files as editors and shells really save them."""

import codecs


def decode(content: bytes, errors: str = "strict") -> str:
    """Notepad adds a byte-order mark, and PowerShell's `>` writes UTF-16."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if wide else "utf-8-sig", errors)
    return text.replace("\r\n", "\n").replace("\r", "\n")
