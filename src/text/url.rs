//! Takes URLs apart, as settings and code really write them: with JDBC's schemes, placeholders, several
//! hosts, and passwords that are not escaped. A parser that follows the standard refuses most of those.
//!
//! A login, a path and an option may each hold an `@`, so where the login ends depends on the kind of address.

/// The address of a database or a git remote, whose path holds no `@`. It keeps no login.
pub struct Url<'a> {
    /// Without its last colon: `https`, `jdbc:mysql`.
    pub scheme: &'a str,
    /// With any port. It is empty, as is all that follows, if it may be part of a password.
    pub host: &'a str,
    /// Without its first slash.
    pub path: &'a str,
    options: &'a str,
}

impl<'a> Url<'a> {
    /// `scheme://login@host/path?options`, or `scheme:login@host/path` as Oracle's driver has it.
    pub fn parse(text: &'a str) -> Self {
        let (scheme, rest) = text.split_once("//").or(text.split_once('@')).unwrap_or((text, ""));
        let rest = after_login(rest);
        let (location, options) = rest.split_once(['?', ';']).unwrap_or((rest, ""));
        let (host, path) = location.split_once('/').unwrap_or((location, ""));
        Self { scheme: scheme.strip_suffix(':').unwrap_or(scheme), host, path, options }
    }

    /// A git remote, where `login@host:path` is short for `ssh://login@host/path`. `None` if it has options.
    pub fn of_remote(text: &'a str) -> Option<Self> {
        if text.contains(['?', ';']) {
            None
        } else if is_url(text) {
            Some(Self::parse(text))
        } else {
            let (host, path) = after_login(text).split_once(':')?;
            Some(Self { scheme: "ssh", host, path, options: "" })
        }
    }

    /// The first option that has one of these names, in any letter case.
    pub fn option(&self, names: &[&str]) -> Option<&'a str> {
        let mut pairs = self.options.split(['&', ';']).filter_map(|pair| pair.split_once('='));
        pairs
            .find(|(key, _)| names.iter().any(|name| name.eq_ignore_ascii_case(key)))
            .map(|pair| pair.1)
    }
}

fn after_login(rest: &str) -> &str {
    let Some((before, after)) = rest.rsplit_once('@') else { return rest };
    let may_be_in_option = before.contains(['?', ';']) && before.contains('=');
    if !may_be_in_option {
        return after;
    }
    let first = rest.split(['/', '?', ';']).next().unwrap_or_default();
    let has_password = first.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    if first.contains('@') || has_password { "" } else { rest }
}

pub fn is_url(text: &str) -> bool {
    text.contains("://")
}

pub fn may_have_login(text: &str) -> bool {
    text.split_once("://").is_some_and(|(_, rest)| rest.contains('@'))
}

/// The host of a web address, or the `${SETTING}` that it starts with.
pub fn web_host(text: &str) -> Option<String> {
    if let Some(name) = text.strip_prefix("${").and_then(|rest| rest.split('}').next()) {
        return Some(format!("${{{name}}}"));
    }
    let authority = text.split_once("://")?.1.split(['/', '?', '#']).next()?;
    let host = authority.rsplit('@').next()?.trim_end_matches('*');
    let may_be_cut_login = authority.contains(':')
        && !authority.contains('@')
        && text.split(['?', '#']).next()?.contains('@');
    (!host.is_empty() && !may_be_cut_login).then(|| host.into())
}

/// The address of a file without its query and any password. `container@account` is no password.
pub fn without_credentials(text: &str) -> String {
    let text = text.split('?').next().unwrap_or(text);
    if let Some((scheme, rest)) = text.split_once("://")
        && let Some((login, location)) = rest.rsplit_once('@')
        && login.contains(':')
    {
        return format!("{scheme}://{location}");
    }
    text.into()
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
            ("https://app:12;s=s@example.com/users/a@b.com", Some("example.com")),
            ("https://example.com#a@b", Some("example.com")),
            ("${CRM_URL}/contacts", Some("${CRM_URL}")),
            ("/contacts", None),
        ] {
            assert_eq!(super::web_host(url).as_deref(), host, "{url}");
        }
    }

    #[test]
    fn a_files_address_keeps_no_password() {
        for (url, kept) in [
            ("sftp://domain/ann:hunter2@files/a.csv", "sftp://files/a.csv"),
            ("s3://AKIA:12;cr=et@bucket/a.csv?token=hunter2", "s3://bucket/a.csv"),
            ("abfss://container@account/a.csv", "abfss://container@account/a.csv"),
        ] {
            assert_eq!(super::without_credentials(url), kept);
        }
    }
}
