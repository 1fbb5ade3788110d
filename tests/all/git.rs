//! The states that a clone can be in. Each must give the right answer, or exit with 2 and the cause.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json as value};
use tempfile::TempDir;

use crate::support::{commit, git, json, output, run, tree};

const TABLE: &str = "create table boats (id int, berth text);\n";
const DROPPED: &str = "create table boats (id int);\n";
const VIEW: &str = "create view moored as select berth from boats;\n";
const NOTHING: [&str; 0] = [];

fn committed(files: &[(&str, &str)]) -> TempDir {
    let root = tree(files);
    commit(root.path());
    root
}

fn write(root: &Path, name: &str, text: &str) {
    fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
    fs::write(root.join(name), text).unwrap();
}

fn clone(origin: &Path, flags: &[&str]) -> (TempDir, PathBuf) {
    git(origin, &["config", "uploadpack.allowFilter", "true"]);
    let (holder, url) = (TempDir::new().unwrap(), format!("file://{}", origin.display()));
    git(holder.path(), &[&["clone", "-q"], flags, &[&url, "clone"]].concat());
    let path = holder.path().join("clone");
    (holder, path)
}

fn texts(list: &Value, text: impl Fn(&Value) -> String) -> Vec<String> {
    list.as_array().unwrap().iter().map(text).collect()
}

fn changes(root: &Path, args: &[&str]) -> Vec<String> {
    texts(&json(root, &[&["impact", "--base"], args].concat())["changes"], |one| {
        ["change", "name", "field"].map(|key| one[key].as_str().unwrap_or("-")).join(" ")
    })
}

fn gaps(root: &Path) -> Vec<String> {
    texts(&json(root, &["scan"])["gaps"], |gap| gap["at"]["file"].as_str().unwrap().into())
}

fn dirty(root: &Path) -> Value {
    json(root, &["scan"])["stamps"][0]["dirty"].take()
}

#[track_caller]
fn assert_check(root: &Path, args: &[&str], code: i32, says: &str) {
    let done = run(root, &[&["check"], args].concat());
    let said = done.out + &done.err;
    assert!(done.code == Some(code) && said.contains(says), "{:?}: {said}", done.code);
}

#[test]
fn a_partial_clone_that_lacks_the_base_is_refused_and_the_advice_works() {
    let origin = committed(&[("t.sql", TABLE), ("v.sql", VIEW)]);
    write(origin.path(), "t.sql", DROPPED);
    commit(origin.path());
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        let (_holder, root) = clone(origin.path(), &[filter]);
        assert_check(&root, &["--base", "HEAD~"], 2, "`git fetch --refetch --no-filter`");
        assert_eq!(run(&root, &["scan", "--rev", "HEAD~"]).code, Some(2));
        assert_eq!(changes(&root, &["HEAD"]), NOTHING);
        git(&root, &["fetch", "-q", "--refetch", "--no-filter"]);
        assert_check(&root, &["--base", "HEAD~"], 1, "boats.berth");
    }
}

#[test]
fn what_a_sparse_checkout_leaves_out_is_read_from_git() {
    let origin = committed(&[
        ("db/t.sql", TABLE),
        ("reports/v.sql", VIEW),
        ("old/x.sql", "create table x (a int);"),
        ("fieldtrace.toml", "exclude = ['old']"),
        (".github/CODEOWNERS", "/db/ @harbour"),
    ]);
    let whole = json(origin.path(), &["scan"]);
    for pattern in [&["--cone", "db"][..], &["--sparse-index", "db"], &["--no-cone", "/db/"]] {
        let (_holder, root) = clone(origin.path(), &[]);
        git(&root, &[&["sparse-checkout", "set"], pattern].concat());
        assert!(!root.join("reports").exists());
        assert_eq!(json(&root, &["scan"]), whole);
        assert_eq!(json(&root, &["scan", "db"])["datasets"][0]["owners"], value!(["@harbour"]));
        assert_eq!(changes(&root, &["HEAD"]), NOTHING);
        write(&root, "db/t.sql", DROPPED);
        assert_check(&root, &["--base", "HEAD"], 1, "reports/v.sql");
    }
    let (_holder, root) = clone(origin.path(), &["--filter=blob:none", "--sparse"]);
    git(&root, &["sparse-checkout", "set", "db"]);
    assert_check(&root, &[], 2, "partial clone");
    assert_check(&root, &["-C", "db", "--base", "HEAD"], 0, "");
}

#[test]
fn a_change_that_git_status_does_not_show_is_dirty() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let root = committed(&[("t.sql", TABLE)]);
        git(root.path(), &["update-index", flag, "t.sql"]);
        assert_eq!(dirty(root.path()), false);
        write(root.path(), "t.sql", DROPPED);
        assert_eq!(dirty(root.path()), true);
    }
    let root = committed(&[("t.sql", TABLE)]);
    write(root.path(), ".git/info/exclude", "v.sql");
    write(root.path(), "v.sql", VIEW);
    assert_eq!(dirty(root.path()), true);
}

#[test]
fn a_nested_worktree_or_clone_hides_nothing() {
    let holder = tree(&[("main/db/t.sql", TABLE), ("main/db/v.sql", VIEW)]);
    let root = &holder.path().join("main");
    commit(root);
    git(root, &["worktree", "add", "-q", ".trees/next"]);
    assert_eq!(json(holder.path(), &["scan"])["coverage"]["read"]["sql"], 2);
    assert_eq!((gaps(root), dirty(root)), (vec![], value!(false)));
    git(root, &["clone", "-q", ".", "copy"]);
    assert_eq!(gaps(root), ["copy"]);
    write(root, "db/t.sql", DROPPED);
    assert_eq!(changes(root, &["HEAD"]), ["removed boats berth"]);
    assert_check(root, &["--base", "HEAD"], 1, "db/v.sql");
    assert_eq!(changes(&root.join(".trees/next"), &["HEAD"]), NOTHING);
}

#[test]
fn a_worktree_that_was_added_to_the_index_is_no_submodule() {
    let root = committed(&[("db/t.sql", TABLE), ("db/v.sql", VIEW)]);
    let root = root.path();
    git(root, &["worktree", "add", "-q", "next"]);
    commit(root);
    write(root, "db/t.sql", DROPPED);
    for base in ["HEAD", "HEAD~"] {
        assert_eq!(changes(root, &[base]), ["removed boats berth"]);
        assert_check(root, &["--base", base], 1, "db/v.sql");
    }
}

#[test]
fn a_clone_with_nothing_checked_out_is_refused_and_the_advice_works() {
    let origin = committed(&[("t.sql", TABLE), ("v.sql", VIEW)]);
    write(origin.path(), "t.sql", DROPPED);
    commit(origin.path());
    for flag in ["--bare", "--no-checkout"] {
        let (_holder, root) = clone(origin.path(), &[flag]);
        assert_check(&root, &["--base", "HEAD~"], 2, "give --rev");
        assert_check(&root, &["--base", "HEAD~", "--rev", "HEAD"], 1, "boats.berth");
    }
}

#[test]
fn a_file_that_git_converts_on_checkout_is_no_change() {
    let root =
        tree(&[(".gitattributes", "t.sql filter=turn\n"), ("db/t.sql", TABLE), ("db/v.sql", VIEW)]);
    let root = root.path();
    git(root, &["init", "-q", "-b", "main"]);
    git(root, &["config", "filter.turn.clean", "tr a-z n-za-m"]);
    // Git does not trust the time of a file that is as new as its index.
    let file = fs::File::options().write(true).open(root.join("db/t.sql")).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    commit(root);
    assert_eq!(changes(root, &["HEAD"]), NOTHING);
    assert_eq!(changes(root, &["HEAD", "-C", "db"]), NOTHING);
    write(root, "db/t.sql", DROPPED);
    assert_check(root, &["--base", "HEAD"], 1, "db/v.sql");
}

#[test]
fn a_package_that_was_installed_by_cloning_is_no_gap() {
    let root = committed(&[
        ("dbt_project.yml", "name: port"),
        ("models/m.sql", "select {{ tools.twice('a') }} as b from t"),
    ]);
    let package = &root.path().join("dbt_packages/tools");
    write(package, "dbt_project.yml", "name: tools");
    write(package, "macros/m.sql", "{% macro twice(x) %}{{ x }} * 2{% endmacro %}");
    commit(package);
    assert_eq!(gaps(root.path()), NOTHING);
}

#[test]
fn ignore_rules_hide_only_what_is_untracked() {
    let root = committed(&[("t.sql", TABLE), ("out/deep/v.sql", VIEW)]);
    let root = root.path();
    write(root, ".gitignore", "out/\nt.sql\n");
    commit(root);
    write(root, "out/deep/copy.sql", TABLE);
    assert_eq!(json(root, &["scan"]), json(root, &["scan", "--rev", "HEAD"]));
    write(root, "t.sql", DROPPED);
    assert_check(root, &["--base", "HEAD"], 1, "out/deep/v.sql");
    write(root, "fieldtrace.toml", "exclude = ['out']");
    assert_check(root, &["--base", "HEAD"], 0, "");
}

/// A view over a table that is in the submodule `shared`. The last commit bumps that to drop the view's column.
fn bumped_submodule() -> [TempDir; 2] {
    let (inner, outer) = (committed(&[("t.sql", TABLE)]), committed(&[("v.sql", VIEW)]));
    let url = format!("file://{}", inner.path().display());
    git(outer.path(), &["-c", "protocol.file.allow=always", "submodule", "add", &url, "shared"]);
    commit(outer.path());
    write(inner.path(), "t.sql", DROPPED);
    commit(inner.path());
    git(&outer.path().join("shared"), &["pull", "-q"]);
    commit(outer.path());
    [inner, outer]
}

#[test]
fn a_submodule_is_read_at_the_commit_of_each_side() {
    let [_inner, outer] = bumped_submodule();
    let root = outer.path();
    assert_eq!(changes(root, &["HEAD~"]), ["removed boats berth"]);
    assert_eq!(changes(root, &["HEAD~", "--rev", "HEAD"]), ["removed boats berth"]);
    assert_check(root, &["--base", "HEAD~"], 1, "v.sql");
    assert_eq!((changes(root, &["HEAD"]), dirty(root)), (vec![], value!(false)));

    write(root, "shared/t.sql", TABLE);
    assert!(changes(root, &["HEAD"]).contains(&"added boats berth".into()));
    assert_eq!(dirty(root), true);
    git(&root.join("shared"), &["checkout", "-qf", "HEAD~"]);
    assert_check(root, &["--base", "HEAD~"], 2, "`git submodule update`");
    git(root, &["submodule", "update"]);

    git(root, &["mv", "shared", "common"]);
    assert_eq!(changes(root, &["HEAD~"]), ["removed boats berth"]);
    git(root, &["rm", "-qf", "common"]);
    assert!(changes(root, &["HEAD~"]).iter().any(|change| change.contains("boats")));
}

#[test]
fn a_submodule_that_cannot_be_read_is_a_gap_and_may_not_change() {
    let [_inner, outer] = bumped_submodule();
    let (_holder, root) = clone(outer.path(), &[]);
    assert_eq!(gaps(&root), ["shared"]);
    assert_eq!(changes(&root, &["HEAD"]), NOTHING);
    assert_check(&root, &["--base", "HEAD~"], 2, "git submodule update --init");
    git(&root, &["-c", "protocol.file.allow=always", "submodule", "update", "--init", "--depth=1"]);
    assert_check(&root, &["--base", "HEAD~"], 2, "lacks the commit");
    write(&root, "fieldtrace.toml", "exclude = ['shared']");
    assert_check(&root, &["--base", "HEAD~"], 0, "");
}

fn record(name: &str, fields: &[Value]) -> Value {
    value!({"type": "record", "name": name, "fields": fields})
}

/// Whether a transitive check refuses a change that only the first version cannot take, after these steps.
fn first_version_counts(folder: &str, file: &str, steps: impl Fn(&Path, &Value)) -> bool {
    let id = value!({"name": "id", "type": "int"});
    let first = record("Boat", std::slice::from_ref(&id));
    let root = committed(&[("old/boat.avsc", &first.to_string())]);
    let root = root.path();
    let second = record("Boat", &[id.clone(), value!({"name": "n", "type": "int", "default": 0})]);
    steps(root, &second);
    commit(root);
    write(&root.join(folder), "fieldtrace.toml", "compatibility = 'BACKWARD_TRANSITIVE'");
    let mut last: Value = serde_json::from_slice(&fs::read(root.join(file)).unwrap()).unwrap();
    last["fields"][1].as_object_mut().unwrap().remove("default");
    write(root, file, &last.to_string());
    let done = run(root, &["check", "-C", folder, "--base", "HEAD"]);
    assert_eq!(done.err, "");
    done.out.contains("cannot read what the schema of")
}

#[test]
fn a_moved_schema_keeps_its_history() {
    let remove_old = |root: &Path| fs::remove_file(root.join("old/boat.avsc")).unwrap();
    for folder in [".", "new"] {
        assert!(first_version_counts(folder, "new/vessel.avsc", |root, second| {
            write(root, "old/boat.avsc", &second.to_string());
            commit(root);
            git(root, &["mv", "old", "between"]);
            commit(root);
            fs::create_dir(root.join("new")).unwrap();
            git(root, &["mv", "between/boat.avsc", "new/vessel.avsc"]);
        }));
    }
    // Moved, changed and reformatted at once, so that git sees no rename.
    assert!(first_version_counts(".", "new/vessel.avsc", |root, second| {
        remove_old(root);
        write(root, "new/vessel.avsc", &format!("{second:#}"));
    }));
    assert!(first_version_counts(".", "new/boat.avsc", |root, second| {
        write(root, "new/boat.avsc", &second.to_string());
        commit(root);
        remove_old(root);
    }));
    // Another schema, which only looks alike.
    assert!(!first_version_counts(".", "old/raft.avsc", |root, second| {
        remove_old(root);
        write(root, "old/raft.avsc", &second.to_string().replace("Boat", "Raft"));
    }));
}

#[test]
fn the_line_ends_of_a_checkout_are_no_change() {
    let origin = committed(&[
        (".gitattributes", "* text eol=crlf\n"),
        ("t.sql", TABLE),
        ("v.sql", "create view v as select berth || 'one\ntwo' as note from boats;\n"),
    ]);
    let (_holder, root) = clone(origin.path(), &[]);
    assert!(fs::read_to_string(root.join("v.sql")).unwrap().contains("one\r\ntwo"));
    assert_eq!(changes(&root, &["HEAD"]), NOTHING);
    assert_eq!(json(&root, &["scan"]), json(&root, &["scan", "--rev", "HEAD"]));
}

#[test]
fn before_the_first_commit_everything_is_new() {
    let root = tree(&[("db/t.sql", TABLE), ("db/v.sql", VIEW)]);
    let root = root.path();
    git(root, &["init", "-q", "-b", "main"]);
    git(root, &["add", "-A"]);
    assert_check(root, &["--base", "HEAD"], 0, "");
    assert_check(root, &["--base", "HEAD", "-C", "db"], 0, "");
    assert_check(root, &["--base", "nope"], 2, "no revision");
    write(root, "db/t.sql", DROPPED);
    assert_check(root, &["--base", "HEAD"], 1, "broken-reference");
}

#[test]
fn owners_are_those_that_a_forge_would_ask() {
    let root = committed(&[("data/db/t.sql", TABLE), ("data/CODEOWNERS", "* @inner")]);
    let root = root.path();
    let owners = |flags: &[&str]| {
        json(root, &[&["scan", "data"], flags].concat())["datasets"][0]["owners"][0].take()
    };
    assert_eq!(owners(&[]), "@inner");
    write(root, "docs/CODEOWNERS", "/data/db/ @harbour\n/db/ @wrong");
    commit(root);
    write(root, ".github/CODEOWNERS", "data/ @later");
    assert_eq!([owners(&[]), owners(&["--rev", "HEAD"])], ["@later", "@harbour"]);
}

#[test]
fn a_part_of_a_dbt_project_stands_for_the_whole() {
    let root = committed(&[
        ("dw/dbt_project.yml", "name: port\nmodel-paths: [sql/models]"),
        ("dw/sql/models/staging/boats.sql", "select berth from raw.boats"),
        ("dw/sql/models/marts/moored.sql", "select berth from {{ ref('boats') }}"),
        ("dw/macros/m.sql", ""),
        ("dw/api/t.sql", TABLE),
    ]);
    let project = &root.path().join("dw");
    output(project, &["scan", "sql", "-o", "../saved.json"]);
    output(project, &["verify", "../saved.json", "-C", "sql"]);
    write(project, "sql/models/staging/boats.sql", "select 1 as id from raw.boats");
    let whole = output(project, &["impact", "--base", "HEAD"]);
    assert!(whole.contains("moored"), "{whole}");
    for folder in ["sql", "sql/models/staging", "macros"] {
        let done = run(project.join(folder), &["impact", "--base", "HEAD"]);
        assert!(
            done.out == whole && done.err.matches("whole dbt project").count() == 1,
            "{}",
            done.err
        );
    }
    assert_eq!(output(project, &["impact", "--base", "HEAD", "-C", "sql", "-C", "macros"]), whole);
    for done in [run(project.join("api"), &["scan"]), run(project, &["scan", "api"])] {
        assert!(done.err.contains("not the dbt project"), "{}", done.err);
    }
}
