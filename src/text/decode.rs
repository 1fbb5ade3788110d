//! Bytes into text, whatever editor saved them.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

/// With lines that end in LF or CRLF. Binary data gives `None`.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // It would take as long as the rest of a scan to confirm that valid UTF-8 is UTF-8. It is not told where
    // the input ends, since a file's head may stop inside a character.
    if str::from_utf8(bytes).is_err() {
        detector.feed(bytes, false);
    }
    // A few bytes fit many encodings. A Western domain makes Windows-1252 win those ties.
    let (text, ..) = detector.guess(Some(b"uk"), Utf8Detection::Allow).decode(bytes);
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

#[cfg(test)]
mod tests {
    use encoding_rs::{SHIFT_JIS, UTF_8, WINDOWS_1251, WINDOWS_1252};

    #[test]
    fn text_comes_back_from_the_encoding_that_it_was_saved_in() {
        for (encoding, text) in [
            (WINDOWS_1252, "create table t (naïve int);"),
            (WINDOWS_1252, "select 'x £ y', prix_ttc as été -- €"),
            (WINDOWS_1252, "select año, ação, größe, søk from t"),
            (
                WINDOWS_1251,
                "-- Таблица пользователей и их заказов\ncreate table пользователи (имя text);",
            ),
            (
                SHIFT_JIS,
                "-- ユーザーの一覧を表示するためのテーブル\ncreate table 顧客 (名前 text);",
            ),
            (UTF_8, "select naïve, 名前 from t"),
        ] {
            assert_eq!(super::decode(&encoding.encode(text).0).as_deref(), Some(text));
        }
    }
}
