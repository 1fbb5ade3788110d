//! Generated pages: what they say, when they change, and which files they may touch.

use std::fs;

use tempfile::TempDir;

use crate::support::{HOSTILE, SHOP, copy, files_in, is_blessing, output, run, tree};

const WRITE: [&str; 5] = ["docs", "--format", "markdown", "--output", "lineage"];
const CHECK: [&str; 4] = ["docs", "--check", "--output", "lineage"];
const SQL: &str =
    "create table t (a int, b int);\ncreate view v as select a + 1 as c from t where b > 0;\n";

fn written(sql: &str) -> TempDir {
    let root = tree(&[("s.sql", sql)]);
    output(root.path(), &WRITE);
    root
}

fn names(root: &TempDir) -> Vec<String> {
    files_in(root.path().join("lineage")).into_keys().collect()
}

#[test]
fn the_demos_pages_read_as_they_should() {
    let shop = copy(SHOP);
    output(shop.path(), &WRITE);
    let pages = files_in(shop.path().join("lineage"));
    for (page, answer) in
        [("index.md", "docs-index.md"), ("warehouse/dim_customers.md", "docs-page.md")]
    {
        let path = format!("{}/tests/shop/{answer}", env!("CARGO_MANIFEST_DIR"));
        if is_blessing() {
            fs::write(&path, &pages[page]).unwrap();
        }
        assert_eq!(pages[page], fs::read_to_string(path).unwrap());
    }
    for target in pages.values().flat_map(|page| page.split("](").skip(1)) {
        let target = target.split(')').next().unwrap().trim_start_matches("../");
        assert!(pages.contains_key(target), "{target}");
    }
}

#[test]
fn a_page_changes_only_when_its_lineage_does() {
    let shop = copy(SHOP);
    let before = output(shop.path(), &["scan", "--format", "json"]);
    output(shop.path(), &WRITE);
    output(shop.path(), &["docs", "--output", "lineage"]);
    assert_eq!(output(shop.path(), &["scan", "--format", "json"]), before, "pages are no leads");
    for (name, text) in files_in(shop.path()) {
        let edited = if name.starts_with("lineage/") {
            text.replace('\n', "\r\n")
        } else {
            format!("\n\n{text}")
        };
        fs::write(shop.path().join(name), edited).unwrap();
    }
    output(shop.path(), &CHECK);
}

#[test]
fn a_check_names_what_is_stale_and_writes_nothing() {
    let root = written(SQL);
    fs::write(root.path().join("s.sql"), SQL.replace("view v", "view w")).unwrap();
    let before = files_in(root.path());
    let stale = run(root.path(), &CHECK);
    assert_eq!((stale.code, files_in(root.path())), (Some(1), before));
    for line in ["left over  db/v.md", "stale      db/t.md", "missing    db/w.md"] {
        assert!(stale.out.contains(line), "{}", stale.out);
    }
    output(root.path(), &WRITE);
    output(root.path(), &CHECK);
}

#[test]
fn only_our_own_files_are_removed_or_replaced() {
    let root = written(SQL);
    let folder = root.path().join("lineage/db");
    fs::write(folder.join("notes.md"), "mine").unwrap();
    fs::copy(folder.join("v.md"), folder.join("kept.md")).unwrap();
    output(root.path(), &[&WRITE[..], &["--select", "t"]].concat());
    assert_eq!(names(&root), ["db/kept.md", "db/notes.md", "db/t.md", "index.md"]);
    fs::write(folder.join("v.md"), "mine").unwrap();
    let before = files_in(root.path());
    let refused = run(root.path(), &WRITE);
    assert!(refused.err.contains("did not write"), "{}", refused.err);
    assert_eq!((refused.code, files_in(root.path())), (Some(2), before));
    assert_eq!(run(root.path(), &[&WRITE[..], &["--select", "nothing*"]].concat()).code, Some(2));
}

#[test]
#[cfg(unix)]
fn no_link_in_the_folder_is_followed() {
    let (root, elsewhere) =
        (tree(&[("s.sql", SQL), ("lineage/notes.txt", "")]), TempDir::new().unwrap());
    std::os::unix::fs::symlink(elsewhere.path(), root.path().join("lineage/db")).unwrap();
    assert_eq!(run(root.path(), &WRITE).code, Some(2));
    assert!(files_in(elsewhere.path()).is_empty());
}

#[test]
fn hostile_names_give_safe_paths_and_plain_text() {
    let root = TempDir::new().unwrap();
    output(root.path(), &[&WRITE[..], &["-C", HOSTILE]].concat());
    output(root.path(), &["docs", "--output", "lineage", "-C", HOSTILE]);
    let files = files_in(root.path());
    assert_eq!(files.len(), 8, "{:?}", files.keys());
    for (path, text) in files {
        let name = path.strip_prefix("lineage/db/").or(path.strip_prefix("lineage/")).unwrap();
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-".contains(c);
        assert!(name.chars().all(is_plain) && !name.starts_with("con"), "{path}");
        assert!(!text.contains("<img") && !text.contains("<script>alert"), "{text}");
    }
}
