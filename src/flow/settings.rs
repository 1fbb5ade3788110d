//! The settings of an application, which its code names as `${key:default}`.

use rustc_hash::FxHashMap;

/// Bounds the substitution, since settings may refer to each other in a cycle.
const MAX_SUBSTITUTIONS: usize = 32;
const MAX_LENGTH: usize = 4096;

#[derive(Clone, Default)]
pub struct Settings(FxHashMap<String, String>);

/// `topicName` and `topic-name` are one key.
fn normalize_key(key: &str) -> String {
    key.trim().replace(['-', '_'], "").to_lowercase()
}

impl Settings {
    /// Keeps the first value that is added for a key.
    pub fn add(&mut self, key: &str, value: &str) {
        self.0.entry(normalize_key(key)).or_insert(value.into());
    }

    /// Substitutes each `${key:default}`. `None` if one has no value, or the text has a `#{…}`
    /// expression.
    pub fn interpolate(&self, text: &str) -> Option<String> {
        let mut text = text.to_owned();
        for _ in 0..MAX_SUBSTITUTIONS {
            let Some(start) = text.rfind("${") else {
                return (!text.contains("#{")).then_some(text);
            };
            let end = start + text[start..].find('}').filter(|_| text.len() <= MAX_LENGTH)?;
            let inside = &text[start + 2..end];
            let (key, default) =
                inside.split_once(':').map_or((inside, None), |(a, b)| (a, Some(b)));
            let value = self.0.get(&normalize_key(key)).map(String::as_str).or(default)?.to_owned();
            text.replace_range(start..=end, &value);
        }
        None
    }
}
