//! Which commit a tree is, and where its web host shows a line of it.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Config, Git};
use crate::ledger::{Ledger, Stamp};

/// A word of a host's name, and what follows a repository's address there. The last is for any other host.
const HOSTS: [(&str, &str); 6] = [
    ("gitlab", "-/blob/{commit}/{file}#L{line}"),
    ("bitbucket", "src/{commit}/{file}#lines-{line}"),
    ("codeberg", "src/commit/{commit}/{file}#L{line}"),
    ("gitea", "src/commit/{commit}/{file}#L{line}"),
    ("forgejo", "src/commit/{commit}/{file}#L{line}"),
    ("", "blob/{commit}/{file}#L{line}"),
];

static ESCAPED: AsciiSet = NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

/// `None` where no commit holds the tree that the ledger was read from.
pub fn stamp(root: &Path, revision: Option<&str>, ledger: &Ledger) -> Option<Stamp> {
    let root = root.canonicalize().ok()?;
    let folder = root.ancestors().find(|folder| folder.is_dir())?;
    // Starting git takes longer than many a scan.
    (revision.is_some() || folder.ancestors().any(|above| above.join(".git").exists()))
        .then_some(())?;
    let git = Git::open(folder).ok()?;
    let commit = git.commit(revision.unwrap_or("HEAD")).ok()?;
    git.ask(&["ls-tree", &commit]).filter(|files| !files.is_empty())?;
    let prefix = git.prefix();
    let is_read = |line: &str| match line.strip_prefix("?? ") {
        Some(new) => new
            .strip_prefix(&prefix)
            .is_some_and(|new| new == Config::FILE || ledger.digests.contains_key(new)),
        None => !line.is_empty(),
    };
    let changes = || git.ask(&["status", "--porcelain", "-z", "--untracked-files=all", "--", "."]);
    let dirty = if revision.is_some() {
        Some(false)
    } else {
        changes().map(|all| all.split('\0').any(is_read))
    };
    let time = git.ask(&["show", "--no-patch", "--no-show-signature", "--format=%cI", &commit]);
    let link = git
        .ask(&["config", "--get", "remote.origin.url"])
        .and_then(|remote| link(&remote, &commit, &prefix));
    Some(Stamp {
        commit: Some(commit.into()),
        dirty,
        time: time.map(Into::into),
        link: link.map(Into::into),
        ..Stamp::plain()
    })
}

/// Of a remote, only the host and a plain path are kept: anything else may be a login.
fn link(remote: &str, commit: &str, prefix: &str) -> Option<String> {
    let (scheme, rest) = remote.split_once("://").unwrap_or(("", remote));
    let rest = rest.rsplit('@').next()?;
    let (host, path) = rest.split_once(if scheme.is_empty() { ':' } else { '/' })?;
    let (scheme, host) = match scheme {
        "http" | "https" => (scheme, host),
        "" | "ssh" | "git" => ("https", host.split(':').next()?),
        _ => return None,
    };
    let path = path.trim_matches('/').trim_end_matches(".git");
    let is_plain = |text: &str, more: &str| {
        text.chars().all(|c| c.is_ascii_alphanumeric() || more.contains(c))
    };
    (host.contains('.') && is_plain(host, ".-:") && is_plain(path, "./-_~%")).then_some(())?;
    let (_, form) = HOSTS.iter().find(|(word, _)| host.contains(word))?;
    let file = format!("{}{{file}}", utf8_percent_encode(prefix, &ESCAPED));
    Some(format!(
        "{scheme}://{host}/{path}/{}",
        form.replace("{commit}", commit).replace("{file}", &file)
    ))
}
