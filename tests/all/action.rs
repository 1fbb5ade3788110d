//! The scripts of the GitHub action, with stand-ins for `curl` and `gh`.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{commit, git, tree};

/// Serves the files of `$RUNNER_TEMP/release`.
const CURL: &str = r#"#!/bin/bash
url=${*: -1}
if cp "$RUNNER_TEMP/release/${url##*/}" . 2>/dev/null; then echo 200; else echo "${STATUS:-404}"; fi"#;

/// Keeps each comment as a file of `$RUNNER_TEMP`, named by its id.
const GH: &str = r#"#!/bin/bash
cd "$RUNNER_TEMP"
last=${*: -1}
case "$*" in
  *--paginate*) grep -lF "$(grep -o '<!--.*-->' <<<"$last")" [0-9] 2>/dev/null || true ;;
  *PATCH*) cp "${last#body=@}" "${5##*/}" ;;
  *) cp "${last#body=@}" "$(ls | grep -c '^[0-9]$')" ;;
esac"#;

struct Runner(TempDir);

impl Runner {
    fn new() -> Self {
        let temp = tree(&[("bin/curl", CURL), ("bin/gh", GH)]);
        for name in ["bin/curl", "bin/gh"] {
            fs::set_permissions(temp.path().join(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        Self(temp)
    }

    /// The script's outputs, or `None` if it fails.
    fn run(&self, script: &str, workspace: &Path, vars: &[(&str, &str)]) -> Option<String> {
        let temp = self.0.path();
        fs::write(temp.join("output"), "").unwrap();
        let done = Command::new("bash")
            .arg(format!("{}/.github/action/{script}.sh", env!("CARGO_MANIFEST_DIR")))
            .current_dir(workspace)
            .env_clear()
            .env("PATH", format!("{}/bin:{}", temp.display(), std::env::var("PATH").unwrap()))
            .env("RUNNER_TEMP", temp)
            .env("GITHUB_OUTPUT", temp.join("output"))
            .env("GITHUB_PATH", temp.join("path"))
            .envs(vars.iter().copied())
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&done.stderr), "");
        done.status.success().then(|| self.read("output").trim().into())
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

fn shell(folder: &Path, line: &str) -> String {
    let done = Command::new("bash").args(["-ec", line]).current_dir(folder).output().unwrap();
    assert!(done.status.success(), "{line}");
    String::from_utf8(done.stdout).unwrap().trim().into()
}

#[test]
fn the_base_is_what_the_pull_request_was_merged_into() {
    let (root, runner) = (tree(&[("a", "")]), Runner::new());
    let root = root.path();
    let step = |name: &str| {
        fs::write(root.join(name), "").unwrap();
        commit(root);
        shell(root, "git rev-parse HEAD")
    };
    let lagging = step("first");
    git(root, &["checkout", "-qb", "work"]);
    let head = step("ours");
    git(root, &["checkout", "-q", "main"]);
    let tip = step("theirs");
    git(root, &["update-ref", "refs/remotes/origin/main", &tip]);
    let base = |event: &str, input: &str, pull_base: &str| {
        let vars = [
            ("FOLDER", "."),
            ("BASE", input),
            ("PULL_BASE", pull_base),
            ("PULL_HEAD", &head),
            ("GITHUB_SHA", ""),
            ("GITHUB_REF", ""),
            ("GITHUB_BASE_REF", "main"),
            ("GITHUB_EVENT_NAME", event),
        ];
        runner.run("base", root, &vars).map(|output| output.replace("base=", ""))
    };
    assert_eq!(base("pull_request_target", &lagging, &lagging), None);
    git(root, &["merge", "-q", "--no-edit", "work"]);
    assert_eq!(base("pull_request", &lagging, &lagging).unwrap(), tip);
    assert_eq!(base("pull_request", "v1", &lagging).unwrap(), "v1");
    assert_eq!(base("pull_request", "", &lagging).unwrap(), "");
    assert_eq!(base("merge_group", &lagging, "").unwrap(), lagging);
    git(root, &["checkout", "-q", "work"]);
    assert_eq!(base("pull_request", &lagging, &lagging).unwrap(), tip);
}

#[test]
fn each_path_has_one_comment() {
    let (root, runner) = (tree(&[("db/a", ""), ("db2/a", "")]), Runner::new());
    for (folder, report) in [("db", "one"), ("db2", "two"), (".", "three"), ("./db/", "four")] {
        fs::write(root.path().join("report"), format!("{report}\n")).unwrap();
        let vars = [
            ("FOLDER", folder),
            ("REPORT", "report"),
            ("NUMBER", "7"),
            ("GITHUB_REPOSITORY", "o/r"),
        ];
        runner.run("comment", root.path(), &vars).unwrap();
    }
    let reports = ["0", "1", "2"].map(|id| runner.read(id).lines().nth(1).unwrap().to_owned());
    assert_eq!(reports, ["four", "two", "three"]);
    assert!(!runner.0.path().join("3").exists());
}

#[test]
fn a_release_is_installed_only_if_it_is_this_source_and_matches_its_checksum() {
    let (server, runner) = (tree(&[("o/r/Cargo.toml", "version = \"1.2.3\"\n")]), Runner::new());
    let (source, temp) = (&server.path().join("o/r"), runner.0.path());
    commit(source);
    git(source, &["tag", "-am", "release", "v1.2.3"]);
    git(source, &["tag", "v1"]);
    let released = shell(source, "git rev-parse HEAD");
    commit(source);
    let install = |name: &str, status: &str| {
        let vars = [
            ("RUNNER_OS", "Linux"),
            ("RUNNER_ARCH", "X64"),
            ("GITHUB_SERVER_URL", server.path().to_str().unwrap()),
            ("GITHUB_ACTION_PATH", source.to_str().unwrap()),
            ("ACTION_REPOSITORY", "o/r"),
            ("ACTION_REF", name),
            ("STATUS", status),
        ];
        runner.run("download", temp, &vars).map(|output| output == "installed=true")
    };
    assert_eq!([install("v1.2.3", "404"), install("v1.2.3", "503")], [Some(false), None]);
    shell(
        temp,
        "name=fieldtrace-x86_64-unknown-linux-gnu; mkdir -p release/$name; cd release
         echo '#!/bin/sh' > $name/fieldtrace; chmod +x $name/fieldtrace
         tar -czf $name.tar.gz $name; sha256sum -- *.gz > SHA256SUMS",
    );
    for name in ["v1.2.3", "v1", &released] {
        assert_eq!(install(name, "404"), Some(true), "{name}");
    }
    assert!(Path::new(runner.read("path").lines().last().unwrap()).join("fieldtrace").exists());
    assert_eq!(install("main", "404"), Some(false));
    shell(temp, "echo more >> release/*.gz");
    assert_eq!(install("v1.2.3", "404"), None);
}
