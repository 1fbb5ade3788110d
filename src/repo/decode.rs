//! Bytes into text, whatever editor saved them.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Decodes by byte order mark, else as UTF-16, UTF-8 or Windows-1252. Binary data gives `None`.
pub fn decode(bytes: Vec<u8>) -> Option<String> {
    let marked = Encoding::for_bom(&bytes).or_else(|| Some((unmarked_utf16(&bytes)?, 0)));
    let mut text = match marked {
        Some((encoding, mark)) => encoding.decode_without_bom_handling(&bytes[mark..]).0.into(),
        None => String::from_utf8(bytes).unwrap_or_else(|error| not_utf8(error.as_bytes())),
    };
    // DOS tools end a file with Ctrl-Z, and some copies are padded with zeros.
    text.truncate(text.trim_end_matches(['\0', '\u{1a}']).len());
    let head = &text.as_bytes()[..text.len().min(8192)];
    if memchr::memchr(0, head).is_some() {
        return None;
    }
    if memchr::memchr_iter(b'\r', text.as_bytes()).any(|at| !text[at + 1..].starts_with('\n')) {
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
    }
    Some(text)
}

/// Source text is mostly ASCII, so in UTF-16 every other byte is zero.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = &bytes[..bytes.len().min(1024)];
    memchr::memchr(0, head)?;
    let zeros = |from| head.iter().skip(from).step_by(2).filter(|&&byte| byte == 0).count();
    match (zeros(0), zeros(1)) {
        (even, odd) if odd * 4 > head.len() && even * 16 < odd => Some(UTF_16LE),
        (even, odd) if even * 4 > head.len() && odd * 16 < even => Some(UTF_16BE),
        _ => None,
    }
}

/// One stray byte must not garble the names in a file that is otherwise UTF-8.
fn not_utf8(bytes: &[u8]) -> String {
    let (mut wide, mut stray) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        wide += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        stray += chunk.invalid().len();
    }
    let encoding = if wide >= stray { UTF_8 } else { WINDOWS_1252 };
    encoding.decode_without_bom_handling(bytes).0.into()
}
