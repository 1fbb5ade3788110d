//! Names a third party whose host is not known.

/// The words of a setting's name that say what it holds, and not whose it is.
const SETTING_WORDS: &[&str] = &[
    "addr", "address", "api", "base", "domain", "dsn", "endpoint", "hook", "host", "hostname",
    "http", "https", "key", "port", "root", "scheme", "secret", "server", "token", "uri", "url",
    "webhook",
];

/// The names that models give to what is not reached by a URL.
const MODELLED: &[&str] = &["mail", "sentry", "websocket"];

/// `${SLACK_WEBHOOK_URL}` is `slack`. What says nothing is named after the function that calls it, so that two are not
/// taken for one.
pub fn name(host: &str, function: &str) -> String {
    if !host.contains(['*', '$']) && host != "http" {
        return host.into();
    }
    let mut known = String::new();
    for (index, part) in host.split("${").enumerate() {
        let (setting, rest) = part.split_once('}').filter(|_| index > 0).unwrap_or(("", part));
        let setting = setting.to_lowercase();
        let words = setting.split(['_', '.', '-']).filter(|word| !SETTING_WORDS.contains(word));
        known += &Vec::from_iter(words).join("-");
        known += rest;
    }
    let known = known.split(':').next().unwrap_or_default();
    match known.trim_matches(['-', '.', '/']) {
        known if known == "http" || !known.contains(char::is_alphabetic) => {
            format!("http (in {function})")
        }
        known if MODELLED.contains(&known) => format!("{known} api"),
        known => known.into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_says_whose_it_is() {
        for (host, name) in [
            ("api.example.com:8443", "api.example.com:8443"),
            ("*.example.com", "*.example.com"),
            ("${SLACK_WEBHOOK_SECRET}", "slack"),
            ("${TAX_OFFICE_HOST}:${TAX_OFFICE_PORT}", "tax-office"),
            ("${TENANT}.example.com", "tenant.example.com"),
            ("${API_URL}", "http (in notify)"),
            ("10.0.0.5:9000", "10.0.0.5:9000"),
            ("${MAIL_URL}", "mail api"),
            ("*:*", "http (in notify)"),
            ("http", "http (in notify)"),
        ] {
            assert_eq!(super::name(host, "notify"), name);
        }
    }
}
