"""The length-prefixed strings that SSH keys, signatures and revocation lists are made of (RFC 4251)."""


def pack(*strings: bytes) -> bytes:
    return b"".join(len(string).to_bytes(4) + string for string in strings)


def take(data: bytes) -> tuple[bytes, bytes]:
    """The first string, and the rest. A ValueError if it is cut short."""
    end = 4 + int.from_bytes(data[:4])
    if end > len(data):
        raise ValueError("an SSH string is cut short")
    return data[4:end], data[end:]


def unpack(data: bytes) -> list[bytes]:
    strings = []
    while data:
        string, data = take(data)
        strings.append(string)
    return strings
