//! Scans bytes as a repository. A panic that the scan would turn into a gap still stops the fuzzer.

use std::fs;

use fieldtrace::ledger::Ledger;

/// Files are written as in `tests/cases`: each follows a line `--- name`. Only names that `fits` takes are kept.
pub fn cut(bytes: &[u8], fits: fn(&str) -> bool) -> Vec<(String, Vec<u8>)> {
    let mut files = Vec::<(String, Vec<u8>)>::new();
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        match (line.strip_prefix(b"--- "), files.last_mut()) {
            (Some(name), _) => {
                files.push((String::from_utf8_lossy(name).trim().into(), Vec::new()))
            }
            (None, Some((_, text))) => text.extend(line),
            (None, None) => {}
        }
    }
    let is_plain = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    files.retain(|(name, _)| fits(name) && name.split('/').all(is_plain));
    files
}

/// Whatever is read must give a ledger that opens again.
pub fn scan(files: &[(String, Vec<u8>)], dialect: Option<&str>) {
    let (root, mut options) = (tempfile::tempdir().unwrap(), fieldtrace::Options::default());
    (options.dialect, options.threads) = (dialect.map(String::from), Some(1));
    for (name, text) in files {
        let path = root.path().join(name);
        let written =
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text));
        options
            .observed
            .extend(written.is_ok().then_some(path).filter(|_| name.ends_with(".jsonl")));
    }
    if let Ok(ledger) = fieldtrace::scan(root.path(), &options) {
        let mut json = Vec::new();
        ledger.write_json(&mut json).unwrap();
        Ledger::from_json(str::from_utf8(&json).unwrap()).unwrap();
    }
}
