//! Takes URLs apart, as settings and code really write them: with JDBC's schemes, placeholders, several
//! hosts, and passwords that are not escaped. A parser that follows the standard refuses most of those.

pub struct Url<'a> {
    /// All that stands before `//`, without its last colon: `https`, `jdbc:mysql`.
    pub scheme: &'a str,
    /// It may hold a password, and must never be shown.
    pub login: Option<&'a str>,
    /// With any port. It is empty, as is all that follows, if it cannot be told from a password.
    pub host: &'a str,
    /// Without its first slash.
    pub path: &'a str,
    options: &'a str,
}

impl<'a> Url<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_once("//")?;
        Some(Self::after_scheme(scheme.strip_suffix(':').unwrap_or(scheme), rest))
    }

    /// For the forms with no `//`, whose scheme the caller knows.
    pub fn after_scheme(scheme: &'a str, rest: &'a str) -> Self {
        let (login, rest) = split_login(rest);
        let (location, options) = rest.split_once(['?', ';']).unwrap_or((rest, ""));
        let location = location.split('#').next().unwrap_or_default();
        let (host, path) = location.split_once('/').unwrap_or((location, ""));
        Self { scheme, login, host, path, options }
    }

    /// The first option that has one of these names, in any letter case.
    pub fn option(&self, names: &[&str]) -> Option<&'a str> {
        let mut pairs = self.options.split(['&', ';']).filter_map(|pair| pair.split_once('='));
        pairs
            .find(|(key, _)| names.iter().any(|name| name.eq_ignore_ascii_case(key)))
            .map(|pair| pair.1)
    }
}

/// A login, a path and an option may each hold an `@`, and a password may hold anything.
fn split_login(rest: &str) -> (Option<&str>, &str) {
    let Some((before, after)) = rest.rsplit_once('@') else { return (None, rest) };
    let first = rest.split(['/', '?', ';']).next().unwrap_or_default();
    let is_in_option = before.contains(['?', ';']) && before.contains('=');
    let is_host_and_port =
        first.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    if !first.contains([':', '@']) || is_in_option && is_host_and_port && !first.contains('@') {
        (None, rest)
    } else if is_in_option {
        (Some(rest), "")
    } else {
        (Some(before), after)
    }
}

/// The host of a web address, or the `${SETTING}` that it starts with.
pub fn web_host(text: &str) -> Option<String> {
    if let Some(name) = text.strip_prefix("${").and_then(|rest| rest.split('}').next()) {
        return Some(format!("${{{name}}}"));
    }
    let url = Url::parse(text).filter(|_| text.contains("://"))?;
    // With a slash before the `@`, what follows it may as well be part of the path.
    let is_unclear = url.login.is_some_and(|login| login.contains('/'));
    let host = url.host.trim_end_matches('*');
    (!host.is_empty() && !is_unclear).then(|| host.into())
}

/// The address of a file without its query and any password. `container@account` is no password.
pub fn without_credentials(text: &str) -> String {
    let text = text.split('?').next().unwrap_or(text);
    match text.split_once("://").map(|(scheme, rest)| (scheme, split_login(rest))) {
        Some((scheme, (Some(login), rest))) if login.contains(':') => format!("{scheme}://{rest}"),
        _ => text.into(),
    }
}

/// `postgres://host:5432/shop` as `postgres://host:5432` and `/shop`.
pub fn split_origin(text: &str) -> (&str, &str) {
    let start = text.find("//").map_or(0, |at| at + 2);
    text.split_at(text[start..].find('/').map_or(text.len(), |at| start + at))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_web_address_gives_its_host_and_no_login() {
        for (url, host) in [
            ("https://api.example.com:8443/v1?key=a@b", Some("api.example.com:8443")),
            ("https://example.com/@ann#top", Some("example.com")),
            ("https://app:hunter2@example.com/", Some("example.com")),
            ("https://app:hun/ter2@example.com/", None),
            ("https://app:hun@ter/2@example.com/", None),
            ("${CRM_URL}/contacts", Some("${CRM_URL}")),
            ("/contacts", None),
        ] {
            assert_eq!(super::web_host(url).as_deref(), host, "{url}");
        }
    }
}
