//! Reads YAML and Java properties files as flat lists of settings.

use crate::catalog::Setting;
use crate::repo::yaml::Yaml;
use crate::text::Source;

/// Joins nested keys with dots, and list items with commas.
pub fn flatten(prefix: &str, map: &Yaml, all: &mut Vec<Setting>) {
    for (key, value) in map.entries() {
        let key = format!("{prefix}{key}");
        if value.entries().is_empty() {
            let items: Vec<_> =
                value.items().iter().filter_map(Yaml::as_text).map(|text| &**text).collect();
            all.push(Setting {
                key: key.into(),
                value: items.join(",").into(),
                at: value.at.clone(),
            });
        } else if key.matches('.').count() < 16 {
            flatten(&format!("{key}."), value, all);
        }
    }
}

/// After a stray `\`, the next setting would be part of a value, and it may be a secret.
fn is_setting(line: &str) -> bool {
    let is_key = |key: &str| {
        key.contains('.') && key.chars().all(|c| c.is_alphanumeric() || "._".contains(c))
    };
    line.split_once('=').is_some_and(|(key, _)| is_key(key.trim()))
}

/// Java's format: `key=value`, `key: value` or `key value`, and a line that ends in `\` goes on.
pub fn parse_properties(source: &Source) -> Vec<Setting> {
    let (mut all, mut lines) = (Vec::new(), source.text.lines().peekable());
    while let Some(first) = lines.next().map(str::trim) {
        if first.is_empty() || first.starts_with(['#', '!']) {
            continue;
        }
        let mut line = first.to_owned();
        while line.chars().rev().take_while(|&c| c == '\\').count() % 2 == 1 {
            line.pop();
            line += lines.next_if(|next| !is_setting(next)).unwrap_or_default().trim();
        }
        let (key, rest) = line.split_at(
            line.find(|c: char| c == '=' || c == ':' || c.is_whitespace()).unwrap_or(line.len()),
        );
        let rest = rest.trim_start();
        let mut letters = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim().chars();
        let value: String = std::iter::from_fn(|| {
            letters.next().and_then(|c| if c == '\\' { letters.next() } else { Some(c) })
        })
        .collect();
        let at = source.position(first.as_ptr() as usize - source.text.as_ptr() as usize);
        all.push(Setting { key: key.into(), value: value.into(), at });
    }
    all
}
