//! Finds a tree's commit, and the URL template for its lines on the web host.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::checkout::Checkout;
use super::index::Watch;
use super::{Config, File, Git, Origin, Repo};
use crate::ledger::{Stamp, Text};
use crate::text::url::Url;

/// Keywords in host names, each with the URL template that follows the repository's address. The last is the default.
const LINK_TEMPLATES: [(&str, &str); 6] = [
    ("gitlab", "-/blob/{commit}/{file}#L{line}"),
    ("bitbucket", "src/{commit}/{file}#lines-{line}"),
    ("codeberg", "src/commit/{commit}/{file}#L{line}"),
    ("gitea", "src/commit/{commit}/{file}#L{line}"),
    ("forgejo", "src/commit/{commit}/{file}#L{line}"),
    ("", "blob/{commit}/{file}#L{line}"),
];

static ESCAPED: AsciiSet = NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

impl Repo {
    /// `None` if the tree is in no commit. `is_read` says whether a file contributed to the ledger.
    pub fn stamp(&self, is_read: &dyn Fn(&Text) -> bool) -> Option<Stamp> {
        let revision = match &self.origin {
            Origin::Revision(revision) => revision.commit(),
            Origin::Checkout(checkout) if checkout.indexes.is_empty() => return None,
            Origin::Checkout(_) => "HEAD",
        };
        let git = Git::open(&self.root).ok()?;
        let commit = git.resolve_commit(revision).ok()?;
        git.run(&["ls-tree", &commit]).filter(|files| !files.is_empty())?;
        let prefix = git.prefix();
        let dirty = match &self.origin {
            Origin::Revision(_) => Some(false),
            Origin::Checkout(checkout) => self.is_dirty(checkout, is_read),
        };
        let time = git.run(&["show", "--no-patch", "--no-show-signature", "--format=%cI", &commit]);
        let link = git
            .run(&["config", "--get", "remote.origin.url"])
            .and_then(|remote| link_template(&remote, &commit, &prefix));
        Some(Stamp {
            commit: Some(commit.into()),
            dirty,
            time: time.map(Into::into),
            link: link.map(Into::into),
            ..Stamp::unversioned()
        })
    }

    /// `None` if git cannot say.
    fn is_dirty(&self, checkout: &Checkout, is_read: &dyn Fn(&Text) -> bool) -> Option<bool> {
        let counts = |path: &Text| **path == *Config::FILE || is_read(path);
        let is_tracked =
            |path: &str| checkout.indexes.iter().any(|index| index.get(path).is_some());
        if self.files.iter().any(|file| counts(&file.path) && !is_tracked(&file.path)) {
            return Some(true);
        }
        for index in &checkout.indexes {
            if !index.git.status()?.is_empty() {
                return Some(true);
            }
            // `git status` does not look at these.
            let unwatched = index.tracked.iter().filter(|one| one.watch != Watch::Watched);
            let unwatched = unwatched.filter(|one| !one.is_absent(&self.root));
            let text = |file: &File| Some(file.read().ok()?.text);
            for stored in index.git.files(unwatched.map(|one| &one.entry)) {
                match self.file(&stored.path) {
                    Some(file) if !counts(&file.path) || text(&file) == text(&stored) => {}
                    _ => return Some(true),
                }
            }
        }
        Some(false)
    }
}

/// Of a remote, only the host and a plain path are kept: anything else may be a login.
fn link_template(remote: &str, commit: &str, prefix: &str) -> Option<String> {
    let Url { scheme, host, path, .. } = Url::of_remote(remote)?;
    let (scheme, host) = match scheme {
        "http" | "https" => (scheme, host),
        "ssh" | "git" => ("https", host.split(':').next()?),
        _ => return None,
    };
    let path = path.trim_matches('/').trim_end_matches(".git");
    let is_plain = |text: &str, more: &str| {
        text.chars().all(|c| c.is_ascii_alphanumeric() || more.contains(c))
    };
    if path.is_empty() || !host.contains('.') || !is_plain(host, ".-:") || !is_plain(path, "./-_~%")
    {
        return None;
    }
    let (_, form) = LINK_TEMPLATES.iter().find(|(word, _)| host.contains(word))?;
    let file = format!("{}{{file}}", utf8_percent_encode(prefix, &ESCAPED));
    Some(format!(
        "{scheme}://{host}/{path}/{}",
        form.replace("{commit}", commit).replace("{file}", &file)
    ))
}
