//! The kinds of literal that are known to be harmless. Every other literal is hidden.

use super::WORDS;

/// No harmless string is longer.
const MAX_CHARS: usize = 48;
/// A longer run of letters is no word.
const MAX_LETTERS: usize = 16;
/// Nor is one with more consonants in a row.
const MAX_CONSONANTS: usize = 6;
/// Not counting the zeros at either end.
const MAX_DIGITS: usize = 4;

/// A small or round number: `350`, `0.05`, `86400`, `1e6`.
pub fn is_harmless_number(text: &str) -> bool {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, ""));
    // Suffixes that give a type, as in `10L` and `1u8`.
    let mantissa = mantissa.split(|c: char| c.is_ascii_alphabetic()).next().unwrap_or_default();
    let digits = mantissa.trim_matches(['0', '.', '_']).bytes().filter(u8::is_ascii_digit).count();
    digits <= MAX_DIGITS && exponent.len() <= 3 && text.len() - mantissa.len() <= 4
}

/// Punctuation, a word or an identifier, a small number, a date, an interval, a time zone, a format or a JSON path.
pub fn is_harmless_string(text: &str) -> bool {
    let text = &without_placeholders(text);
    if text.chars().count() > MAX_CHARS {
        return false;
    }
    // The wildcards of LIKE, and padding.
    let core = text.trim_matches(['%', ' ']);
    is_term(core)
        || is_number(core)
        || is_date(core)
        || is_interval(core)
        || is_time_zone(core)
        || is_format(text)
        || is_path(core)
        || is_pattern(text)
}

/// A `${name}` stands for a value, and is none.
fn without_placeholders(mut text: &str) -> String {
    let mut left = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((name, after)) = rest.split_once('}')
        && name.split(['.', '_']).all(is_word)
    {
        left += before;
        text = after;
    }
    left + text
}

pub fn is_unspeakable(word: &str) -> bool {
    let is_consonant =
        |c: char| c.is_ascii_alphabetic() && !"aeiouy".contains(c.to_ascii_lowercase());
    word.split(|c| !is_consonant(c)).any(|run| run.len() > MAX_CONSONANTS)
}

/// `paid`, `PAID`, `Paid` or `createdAt`, and `v2` or `utf8`. Letters in any other mix look like a token.
fn is_word(word: &str) -> bool {
    let count = word.chars().count();
    if !word.chars().all(char::is_alphabetic) {
        return count <= 4 && word.chars().all(char::is_alphanumeric);
    }
    if is_unspeakable(word) {
        return false;
    }
    let mut humps = word.split(char::is_uppercase).skip(1);
    let is_camel_case = humps.all(|hump| (1..MAX_LETTERS).contains(&hump.len()))
        && word.matches(char::is_uppercase).count() * 3 <= count + 2;
    let has_lower = word.contains(char::is_lowercase);
    let is_one_case = !has_lower || !word.contains(char::is_uppercase);
    if is_one_case { count <= MAX_LETTERS } else { is_camel_case && count <= 2 * MAX_LETTERS }
}

/// `order_placed`, `in-progress`, `in progress` or `N/A`, with any punctuation around it. Two words with capitals or
/// a dot between them may be a person's name.
fn is_term(text: &str) -> bool {
    let core = text.trim_matches(|c: char| !c.is_alphanumeric());
    let joints = core.matches([' ', '-', '/']).count();
    let is_mixed =
        |word: &str| word.contains(char::is_alphabetic) && word.contains(char::is_numeric);
    let is_postcode = joints == 1 && core.split(' ').filter(|word| is_mixed(word)).count() == 2;
    core.split(['_', ' ', '-', '/']).all(is_word)
        && !is_postcode
        && joints <= 1
        && !(joints == 1
            && core.contains(char::is_uppercase)
            && core.contains(char::is_lowercase)
            && !core.contains('/'))
        && core.bytes().filter(u8::is_ascii_digit).count() <= MAX_DIGITS
}

fn is_number(text: &str) -> bool {
    let digits = text.trim_start_matches(['-', '+']);
    digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
        && digits.matches('.').count() <= 1
        && is_harmless_number(digits)
}

/// `2020-01-01`, `2020/01/01 12:30:00.5+02`, `2020-01` or `12:30`.
fn is_date(text: &str) -> bool {
    let text = text.trim_end_matches(" UTC").trim_end_matches('Z');
    let shape: String = text.chars().map(|c| if c.is_ascii_digit() { '9' } else { c }).collect();
    let starts = ["9999-99-99", "9999/99/99", "9999-99", "99/99/9999", "99.99.9999", ""];
    let Some(time) = starts.iter().find_map(|start| shape.strip_prefix(start)) else {
        return false;
    };
    let time = time.trim_start_matches([' ', 'T']);
    time.is_empty()
        || time.strip_prefix("99:99").is_some_and(|rest| rest.chars().all(|c| "9:.+- ".contains(c)))
}

/// `7 days` or `1 hour 30 minutes`.
fn is_interval(text: &str) -> bool {
    let words: Vec<_> = text.split_whitespace().collect();
    let is_unit = |word: &str| {
        WORDS
            .time_units
            .iter()
            .any(|unit| unit.eq_ignore_ascii_case(word.trim_end_matches(['s', 'S'])))
    };
    words.chunks(2).all(|pair| matches!(pair, [count, unit] if is_number(count) && is_unit(unit)))
}

fn is_time_zone(text: &str) -> bool {
    text.split_once('/').is_some_and(|(area, place)| {
        WORDS.time_zone_areas.iter().any(|known| known == area)
            && place.split(['/', '_', '-', '+']).all(is_word)
    })
}

/// `%Y-%m-%d`, `YYYY-MM-DD HH24:MI`, `yyyyMMdd` or `FM999,990.00`.
fn is_format(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let mut rest = lower.as_str();
    while let Some(next) = rest.chars().next() {
        let code = WORDS
            .format_codes
            .iter()
            .filter(|code| rest.starts_with(&**code))
            .map(String::len)
            .max();
        let length = match next {
            '%' => 1 + rest[1..].chars().next().map_or(0, char::len_utf8),
            _ if !next.is_alphanumeric() && next != '@' => next.len_utf8(),
            _ => match code {
                Some(length) => length,
                None => return false,
            },
        };
        rest = &rest[length..];
    }
    true
}

/// `$.address.city`, `$.items[0]` or `{address,city}`.
fn is_path(text: &str) -> bool {
    (text.starts_with("$.")
        || text.starts_with("$[")
        || text.starts_with('{') && text.ends_with('}') && !text.contains(':'))
        && text.split(|c: char| "$.[]*{},\"_ ".contains(c)).all(is_word)
        && text.bytes().filter(u8::is_ascii_digit).count() <= MAX_DIGITS
}

/// A regular expression of classes alone, such as `^[a-z0-9]+\d{2}$`.
fn is_pattern(text: &str) -> bool {
    let plain =
        ["a-z", "A-Z", "0-9"].iter().fold(text.to_owned(), |text, class| text.replace(class, ""));
    text.contains(['[', '\\'])
        && plain.split(|c: char| !c.is_alphanumeric()).all(|run| run.len() <= 2)
        && plain.matches(char::is_alphanumeric).count() <= 8
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_literals_of_a_harmless_kind_are_shown() {
        let shown = "|@|, |paid|PAID|Paid|createdAt|order_placed|in progress|in-progress|N/A|%refund%|v2|utf8|${var.region}|${env}_raw|größe|350|-0.05|1000000|2020-01-01|2020-01-01T12:30:00Z|12:30|7 days|1 hour 30 minutes|America/New_York|%Y-%m-%d|YYYY-MM-DD HH24:MI:SS|yyyyMMdd|FM999,990.00|$.items[0].unit_price|{address,city}|^[a-z0-9]+\\d{2}$";
        let hidden = "ann@example.com|%ann@example%|Ann Lee|ann.lee|Ann-Lee|hunter2|${pin:-hunter2}|${a}hunter2|SW1A 1AA|qzkvbwxtrn|Slipware77-|correct horse battery|12 Mill Lane|+44 7700 900123|555-0142|078-05-1120|4111111111111111|10.20.30.40|qWeRtZuIoPaS|sk_live_qwertzuiopasdfghjkl|Bearer abc|https://example.com/a|550e8400-e29b-41d4-a716-446655440000|{\"pin\": 1}|{ann,07700900123}|host=db password=x";
        for text in shown.split('|') {
            assert!(super::is_harmless_string(text), "{text} is hidden");
        }
        for text in hidden.split('|') {
            assert!(!super::is_harmless_string(text), "{text} is shown");
        }
        for (number, is_shown) in [
            ("86400", true),
            ("1.5e10", true),
            ("10L", true),
            ("7700900123", false),
            ("51.50722", false),
            ("0xdeadbeef", false),
        ] {
            assert_eq!(super::is_harmless_number(number), is_shown, "{number}");
        }
    }
}
