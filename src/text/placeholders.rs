//! The `${…}` and `{{ … }}` that settings files leave to be filled in.

/// With `*` for each `${…}` and `{{ … }}`, and whether there was one.
pub fn as_wildcards(text: &str) -> (String, bool) {
    let mut is_open = false;
    let filled = fill(text, |_| {
        is_open = true;
        "*".into()
    });
    (filled, is_open)
}

/// Replaces each `${…}` and `{{ … }}` by what `value` makes of its inside.
pub fn fill(mut text: &str, mut value: impl FnMut(&str) -> String) -> String {
    let mut filled = String::new();
    while let Some(open) = text.find('{') {
        let (start, inside, close) = match () {
            _ if text[..open].ends_with('$') => (open - 1, open + 1, "}"),
            _ if text[open..].starts_with("{{") => (open, open + 2, "}}"),
            _ => {
                filled += &text[..=open];
                text = &text[open + 1..];
                continue;
            }
        };
        let (name, rest) = text[inside..].split_once(close).unwrap_or((&text[inside..], ""));
        filled += &text[..start];
        filled += &value(name.trim());
        text = rest;
    }
    filled + text
}
