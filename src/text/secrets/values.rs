//! Finds values in text that is not a literal: in names, descriptions and messages.

use std::borrow::Cow;
use std::ops::Range;

use super::literal::is_unspeakable;
use crate::text::url;

/// A shorter word is taken for a name, whatever it looks like.
const MIN_TOKEN: usize = 16;

fn is_uuid(word: &str) -> bool {
    word.len() == 36 && word.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

fn is_token(word: &str) -> bool {
    is_uuid(word) || word.split(['-', '_']).any(looks_random)
}

/// Whether digits or capitals are strewn through a word as they are not in a name, even in `isAgeOver18AtSignUp`.
fn looks_random(part: &str) -> bool {
    let length = part.len();
    if length < MIN_TOKEN {
        return false;
    }
    let numbers = runs(part, |c| c.is_ascii_digit()).count();
    let capitals = part.bytes().filter(u8::is_ascii_uppercase).count();
    let digits = part.bytes().filter(u8::is_ascii_digit).count();
    let capital_runs = runs(part, |c| c.is_ascii_uppercase()).count();
    let has_strewn_capitals = part.contains(char::is_lowercase)
        && (capitals + digits) * 5 > length * 2
        && capital_runs > 3;
    let is_key_id = capitals + digits == length
        && part.trim_matches(char::is_numeric).contains(char::is_numeric);
    digits == length
        || is_key_id
        || numbers > 2
        || numbers == 2 && digits * 4 >= length
        || numbers > 0 && is_unspeakable(part)
        || has_strewn_capitals
}

/// The ranges of the runs of characters that pass a test.
pub fn runs(text: &str, is_part: impl Fn(char) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].find(&is_part)?;
        at = text[start..].find(|c| !is_part(c)).map_or(text.len(), |length| start + length);
        Some(start..at)
    })
}

/// Without the plain words that lead up to one, as in `alerts-…`.
pub fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let searched = if text.len() >= MIN_TOKEN { text } else { "" };
    runs(searched, |c| c.is_ascii_alphanumeric() || "-_".contains(c)).filter_map(|run| {
        let mut word = &text[run.clone()];
        while !is_uuid(word)
            && let Some((first, rest)) = word.split_once(['-', '_'])
            && first.bytes().all(|byte| byte.is_ascii_lowercase())
        {
            word = rest;
        }
        is_token(word).then(|| run.end - word.len()..run.end)
    })
}

/// The numbers of phones, cards and identity papers, as people write them: `+44 7700 900123`, `078-05-1120`.
pub fn spaced_numbers(text: &str) -> impl Iterator<Item = Range<usize>> {
    runs(text, |c| c.is_ascii_digit() || "+-() ".contains(c)).filter_map(|run| {
        let number = text[run.clone()].trim_start_matches([' ', '-', ')']);
        let start = run.end - number.len();
        let number = number.trim_end_matches(|c: char| !c.is_ascii_digit());
        if !(9..=19).contains(&number.bytes().filter(u8::is_ascii_digit).count()) {
            return None;
        }
        let end = start + number.len();
        let is_name_part = |c: char| c.is_alphanumeric() || c == '_';
        let is_in_name = text[..start].trim_end_matches('-').ends_with(is_name_part)
            || text[end..].starts_with(is_name_part);
        let groups: Vec<_> = runs(number, |c| c.is_ascii_digit()).map(|run| run.len()).collect();
        let has_date = groups.windows(3).any(|three| three == [4, 2, 2] || three == [2, 2, 4]);
        let is_grouped = groups.len() > 2 && !has_date && !number.contains(" - ");
        let is_dialled = number.starts_with('+') || number.starts_with('0') && groups[0] > 3;
        ((is_grouped || is_dialled) && !is_in_name).then_some(start..end)
    })
}

/// The long number that a name is, or starts with. A PIVOT names its columns by values.
pub fn leading_number(name: &str) -> Option<Range<usize>> {
    let number = name.split('_').next()?.trim_matches('\'');
    let is_long = number.len() >= 9 && number.bytes().all(|byte| byte.is_ascii_digit());
    is_long.then(|| name.find(number)).flatten().map(|start| start..start + number.len())
}

/// Not the `login@host` of a URL, which may name a container.
pub fn email_addresses(text: &str) -> impl Iterator<Item = Range<usize>> {
    let searched = if text.contains('@') { text } else { "" };
    runs(searched, |c| c.is_alphanumeric() || "@.-_+%".contains(c)).filter_map(|run| {
        let address = text[run.clone()].trim_end_matches('.');
        let (person, domain) = address.split_once('@')?;
        let (_, top) = domain.rsplit_once('.')?;
        let is_address = person.contains(char::is_alphanumeric)
            && top.len() > 1
            && top.chars().all(char::is_alphabetic);
        (is_address && !text[..run.start].ends_with("://"))
            .then(|| run.start..run.start + address.len())
    })
}

pub fn replace<'t>(text: Cow<'t, str>, find: fn(&str) -> Vec<Range<usize>>) -> Cow<'t, str> {
    let ranges = find(&text);
    if ranges.is_empty() {
        return text;
    }
    let mut shown = String::new();
    let mut at = 0;
    for range in ranges {
        shown.extend([&text[at..range.start], "…"]);
        at = range.end;
    }
    (shown + &text[at..]).into()
}

/// The login and the query of each URL.
fn url_secrets(text: &str) -> Vec<Range<usize>> {
    let searched = if url::is_url(text) { text } else { "" };
    let mut ranges = Vec::new();
    for run in runs(searched, |c| !c.is_whitespace() && !"\"'`<>()".contains(c)) {
        let Some((scheme, rest)) = text[run.clone()].split_once("://") else { continue };
        let start = run.start + scheme.len() + "://".len();
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        if let Some((login, _)) = address.rsplit_once('@')
            && login.contains(':')
        {
            ranges.push(start..start + login.len());
        }
        if !query.is_empty() {
            ranges.push(run.end - query.len()..run.end);
        }
    }
    ranges
}

/// Without tokens, and the logins and queries of URLs.
pub fn without_keys(text: &str) -> Cow<'_, str> {
    replace(replace(text.into(), url_secrets), |text| tokens(text).collect())
}

/// The same, and without email addresses and the numbers of phones and cards.
pub fn without_values(text: &str) -> Cow<'_, str> {
    let text = replace(without_keys(text), |text| email_addresses(text).collect());
    replace(text, |text| spaced_numbers(text).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_leave_a_sentence_and_names_stay() {
        for (text, shown) in [
            ("Such as ann@example.com.", "Such as …."),
            (
                "See https://me:hunter2@wiki.example/a?key=b (old)",
                "See https://…@wiki.example/a?… (old)",
            ),
            ("Send c8Vn3Qx6Lk1Wt9Rb4Hm7 or 9f86d081884c7d659a2feaa0", "Send … or …"),
            ("Call +44 7700 900123 or 078-05-1120.", "Call … or …."),
            ("From 2020-01-01 12:30 to 1000000000", "From 2020-01-01 12:30 to 1000000000"),
            ("alerts-c8Vn3Qx6Lk1Wt9Rb4Hm7", "alerts-…"),
            ("isOptedInToEmail, isAgeOver18AtSignUp", "isOptedInToEmail, isAgeOver18AtSignUp"),
            ("key ABCDIOSFODNN7EXAMPLE", "key …"),
            ("row 550e8400-e29b-41d4-a716-446655440000", "row …"),
            (
                "Ask @ann about averageWeeklyEarnings2019",
                "Ask @ann about averageWeeklyEarnings2019",
            ),
            ("abfss://raw@lake.dfs.core.windows.net/a", "abfss://raw@lake.dfs.core.windows.net/a"),
        ] {
            assert_eq!(super::without_values(text), shown);
        }
    }
}
