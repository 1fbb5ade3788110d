//! Bytes into text, whatever editor saved them.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

/// With lines that end in LF or CRLF. Binary data gives `None`.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // The detector would double the time of a scan, so it skips what is valid UTF-8. It is not told that
    // this is the end, since a file's head may stop inside a character.
    detector.feed(&bytes[Encoding::utf8_valid_up_to(bytes)..], false);
    let (text, ..) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    // DOS tools end a file with Ctrl-Z, and some copies are padded with zeros.
    let text = text.trim_end_matches(['\0', '\u{1a}']);
    if memchr::memchr(0, &text.as_bytes()[..text.len().min(8192)]).is_some() {
        return None;
    }
    if memchr::memchr_iter(b'\r', text.as_bytes()).any(|at| !text[at + 1..].starts_with('\n')) {
        return Some(text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n"));
    }
    Some(text.into())
}
