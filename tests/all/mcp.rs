//! `fieldtrace mcp`, driven line by line. `tests/mcp_judge.py` does the same with an official client.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{SHOP, command, commit, copy, git, output, tree};

const TABLE: &str = "create table boats (id int, berth text);\n";
const VIEW: &str = "create view moored as select berth from boats;\n";

struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    id: u64,
}

impl Client {
    fn start(root: &Path, flags: &[&str]) -> Self {
        let mut command = command(root, &[&["mcp"], flags].concat());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = command.spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self { server, replies, id: 0 };
        let about = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about});
        assert_eq!(
            client.request("initialize", hello)["result"]["serverInfo"]["name"],
            "fieldtrace"
        );
        client.send(br#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        client
    }

    fn send(&mut self, line: &[u8]) {
        self.server.stdin.as_ref().unwrap().write_all(&[line, b"\n"].concat()).unwrap();
    }

    /// Fails on any line that is not of the protocol.
    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        let reply: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(reply["jsonrpc"], "2.0");
        reply
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.id += 1;
        let request = json!({"jsonrpc": "2.0", "id": self.id, "method": method, "params": params});
        self.send(request.to_string().as_bytes());
        let reply = self.receive();
        assert_eq!(reply["id"], self.id, "{reply}");
        reply
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let reply = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = reply["result"]["content"][0]["text"].as_str().unwrap().into();
        if reply["result"]["isError"] == true { Err(text) } else { Ok(text) }
    }

    #[track_caller]
    fn expect(&mut self, name: &str, is_listed: bool) {
        let listed = self.call("list", json!({"pattern": "*"})).unwrap();
        assert_eq!(listed.contains(name), is_listed, "{name} in {listed}");
    }

    #[cfg(target_os = "linux")]
    fn workers(&self) -> Vec<String> {
        let parent = format!("\nPPid:\t{}\n", self.server.id());
        let is_worker = |process: &fs::DirEntry| {
            fs::read_to_string(process.path().join("status")).is_ok_and(|it| it.contains(&parent))
        };
        let all = fs::read_dir("/proc").unwrap().flatten();
        all.filter(is_worker).map(|process| process.file_name().into_string().unwrap()).collect()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        assert!(self.server.wait().unwrap().success() || std::thread::panicking());
    }
}

fn write(root: &Path, name: &str, text: &str) {
    fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
    fs::write(root.join(name), text).unwrap();
}

#[test]
fn each_tool_answers_as_its_command_does() {
    let shop = copy(SHOP);
    let root = shop.path();
    commit(root);
    let schema = fs::read_to_string(root.join("db/schema.sql")).unwrap();
    write(root, "db/schema.sql", &schema.replace("full_name", "whole_name"));
    let mut client = Client::start(root, &[]);
    for (line, arguments) in [
        ("list email", json!({"pattern": "email"})),
        ("trace users.email", json!({"field": "users.email"})),
        ("trace email --up --steps", json!({"field": "email", "up": true, "steps": true})),
        (
            "trace users.email --to topic",
            json!({"field": "users.email", "to": "topic", "up": null}),
        ),
        (
            "trace users.email --down --depth 2 --min-class verified --all",
            json!({"field": "users.email", "down": true, "depth": 2, "min-class": "verified", "all": true}),
        ),
        ("impact users.email", json!({"fields": ["users.email"]})),
        ("impact --base HEAD", json!({"base": "HEAD"})),
        ("check --today 2027-01-01", json!({"today": "2027-01-01"})),
        ("check --base HEAD", json!({"base": "HEAD"})),
        ("privacy", json!({})),
        ("gaps --all", json!({"all": true})),
    ] {
        let words: Vec<_> = line.split(' ').collect();
        let printed = command(root, &words).output().unwrap();
        let [notes, text] =
            [printed.stderr, printed.stdout].map(|it| String::from_utf8(it).unwrap());
        match client.call(words[0], arguments) {
            Ok(answer) => {
                assert!(answer.ends_with(&text) && answer.contains(&notes), "{line}: {answer}")
            }
            Err(error) => assert_eq!(format!("error: {error}\n"), notes),
        }
    }
}

#[test]
fn the_tools_only_read_and_their_arguments_are_the_flags() {
    let root = tree(&[("a.sql", TABLE)]);
    let listed = Client::start(root.path(), &[]).request("tools/list", json!({}));
    let tools = listed["result"]["tools"].as_array().unwrap();
    let names: Vec<_> = tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["list", "trace", "impact", "check", "privacy", "gaps"]);
    for (tool, name) in tools.iter().zip(names) {
        assert_eq!(tool["annotations"]["readOnlyHint"], true);
        let help = output(root.path(), &[name, "--help"]);
        for key in tool["inputSchema"]["properties"].as_object().unwrap().keys() {
            let is_no_flag = ["field", "fields", "pattern", "page"].contains(&&**key);
            assert!(is_no_flag || help.contains(&format!("--{key}")), "{name} {key}");
        }
    }
}

#[test]
fn every_kind_of_edit_is_seen_by_the_next_question() {
    let project = tree(&[("db/a.sql", TABLE)]);
    let root = project.path();
    let mut client = Client::start(root, &[]);
    client.expect("berth", true);

    let file = root.join("db/a.sql");
    let modified = file.metadata().unwrap().modified().unwrap();
    write(root, "db/a.sql", &TABLE.replace("berth", "quays"));
    fs::File::options().write(true).open(&file).unwrap().set_modified(modified).unwrap();
    client.expect("quays", true);

    write(root, "db/new/b.sql", "create table tides (height int);");
    client.expect("tides", true);
    fs::rename(root.join("db/new/b.sql"), root.join("db/new/c.sql")).unwrap();
    client.expect("db/new/c.sql", true);
    write(root, "fieldtrace.toml", "exclude = [\"db/new/**\"]");
    client.expect("tides", false);
    write(root, "fieldtrace.toml", "exclude = [");
    assert!(client.call("gaps", json!({})).unwrap_err().contains("fieldtrace.toml:1"));
    fs::remove_file(root.join("fieldtrace.toml")).unwrap();
    client.expect("tides", true);
    write(root, "db/.gitignore", "new/");
    client.expect("tides", false);
    commit(root);
    client.expect("tides", false);
    git(root, &["add", "--force", "db/new/c.sql"]);
    client.expect("tides", true);
    fs::remove_file(file).unwrap();
    client.expect("boats", false);
}

#[test]
fn an_ignored_package_and_a_file_of_a_flag_are_watched_too() {
    let columns = |name| format!("table_schema,table_name,column_name\npublic,piers,{name}\n");
    let outside = tree(&[("columns.csv", columns("length"))]);
    let project = tree(&[
        (".gitignore", "dbt_packages/"),
        ("dbt_project.yml", "name: port"),
        ("models/m.sql", "select * from public.piers"),
    ]);
    let (root, catalog) = (project.path(), outside.path().join("columns.csv"));
    let mut client = Client::start(root, &["--catalog", catalog.to_str().unwrap()]);
    client.expect("length", true);
    fs::write(catalog, columns("height")).unwrap();
    client.expect("height", true);
    write(root, "dbt_packages/sea/dbt_project.yml", "name: sea");
    write(root, "dbt_packages/sea/models/a/waves.sql", "select 1 as crest");
    client.expect("crest", true);
    write(root, "dbt_packages/sea/models/a/waves.sql", "select 1 as swell");
    client.expect("swell", true);
    write(root, "dbt_packages/sea/models/a/winds.sql", "select 1 as gust");
    client.expect("gust", true);
}

#[test]
#[cfg(unix)]
fn a_root_is_followed_when_a_link_on_its_way_is_moved() {
    let project = tree(&[("old/db/a.sql", TABLE), ("new/db/a.sql", VIEW)]);
    let link = project.path().join("current");
    std::os::unix::fs::symlink("old", &link).unwrap();
    let mut client = Client::start(project.path(), &["-C", "current/db"]);
    client.expect("moored", false);
    fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink("new", &link).unwrap();
    client.expect("moored", true);
}

#[test]
fn a_ref_that_moves_is_followed() {
    let project = tree(&[("a.sql", TABLE), ("b.sql", VIEW)]);
    let root = project.path();
    commit(root);
    git(root, &["branch", "released"]);
    write(root, "a.sql", "create table boats (id int);\n");
    git(root, &["commit", "-qam", "Drop the berth"]);
    let (mut client, mut at_ref) =
        (Client::start(root, &[]), Client::start(root, &["--rev", "released"]));
    let mut breaks =
        || client.call("impact", json!({"base": "released"})).unwrap().contains("moored");
    assert!(breaks());
    let before = at_ref.call("list", json!({"pattern": "boats"}));
    git(root, &["branch", "--force", "released", "HEAD"]);
    assert!(!breaks());
    assert_ne!(at_ref.call("list", json!({"pattern": "boats"})), before);
}

#[test]
#[cfg(target_os = "linux")]
fn a_worker_lasts_until_the_tree_changes_and_no_longer() {
    let project = tree(&[("a.sql", TABLE), (".gitignore", "logs/"), ("logs/old.txt", "")]);
    let root = project.path();
    commit(root);
    let mut client = Client::start(root, &[]);
    client.expect("boats", true);
    let first = client.workers();
    write(root, "logs/new.txt", "started");
    client.call("trace", json!({"field": "nothing"})).unwrap_err();
    client.expect("boats", true);
    assert_eq!(client.workers(), first);

    write(root, "b.sql", VIEW);
    client.expect("moored", true);
    let second = client.workers();
    assert!(second.len() == 1 && second != first, "{second:?}");

    // As when the system runs out of memory.
    let kill = format!("kill -9 {}", second[0]);
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    client.expect("moored", true);
}

#[test]
fn no_argument_reaches_outside_the_roots() {
    let project =
        tree(&[("inside/a.sql", TABLE), ("outside/a.sql", "create table vault (pin int);")]);
    let (top, root) = (project.path(), &project.path().join("inside"));
    output(top, &["scan", "outside", "-o", "outside/saved.json"]);
    commit(root);
    let saved = top.join("outside/saved.json");
    #[cfg(unix)]
    for (target, link) in [
        (&saved, "linked.json"),
        (&top.join("outside"), "linked"),
        (&top.join("outside/a.sql"), "b.sql"),
    ] {
        std::os::unix::fs::symlink(target, root.join(link)).unwrap();
    }
    let mut client = Client::start(root, &[]);
    client.expect("vault", false);
    let files =
        [saved.to_str().unwrap(), "../outside/saved.json", "linked.json", "linked/saved.json"];
    for base in files.into_iter().chain(["--output=made", "-h", "HEAD:../outside", "", "a\0"]) {
        for tool in ["impact", "check"] {
            let error = client.call(tool, json!({"base": base})).unwrap_err();
            assert!(error.contains("revision") && !error.contains("vault"), "{error}");
        }
    }
    for flag in ["C", "ledger", "catalog", "observed", "output", "rev"] {
        let error = client.call("gaps", json!({flag: saved})).unwrap_err();
        assert!(error.contains("unknown field"), "{error}");
    }
    assert!(
        !client.call("trace", json!({"field": "../outside/a.sql"})).unwrap_err().contains("vault")
    );
}

#[test]
fn a_bad_request_is_an_error_and_the_next_is_answered() {
    let root = tree(&[("a.sql", TABLE)]);
    let mut client = Client::start(root.path(), &[]);
    for (tool, arguments, complaint) in [
        ("trace", json!({}), "missing field `field`"),
        ("trace", json!({"field": 1}), "expected a string"),
        ("trace", json!({"field": "boats.bert"}), "boats.berth"),
        ("trace", json!({"field": "a\u{1b}[2J"}), "a\u{fffd}[2J"),
        ("trace", json!({"field": "boats", "depth": -1}), "invalid value"),
        ("trace", json!({"field": "x".repeat(100_000)}), "at most"),
        ("impact", json!({}), "either"),
        ("impact", json!({"fields": ["boats"], "base": "HEAD"}), "either"),
        ("impact", json!({"base": "HEAD"}), "not in a git repository"),
        ("check", json!({"today": "soon"}), "2027-06-30"),
        ("list", json!({"page": 0}), "from 1"),
        ("list", json!({"page": u64::MAX}), "last page"),
    ] {
        let error = client.call(tool, arguments).unwrap_err();
        assert!(error.contains(complaint), "{error}");
    }
    assert!(client.request("tools/call", json!({"name": "scan"}))["error"].is_object());
    assert!(
        client.request("tools/call", json!({"name": "list", "arguments": 1}))["error"].is_object()
    );
    assert!(client.request("no/such", json!({}))["error"].is_object());
    client.send(b"[1]");
    assert!(client.receive()["error"].is_object());
    client.send(b"not JSON \xff");
    client.expect("boats", true);
}

#[test]
fn a_long_answer_comes_in_pages_that_add_up() {
    let view = |n| format!("create view moored_{n} as select berth from boats;\n");
    let root = tree(&[("a.sql", TABLE.to_owned() + &(0..600).map(view).collect::<String>())]);
    let mut client = Client::start(root.path(), &[]);
    let (mut whole, mut page) = (String::new(), 1);
    loop {
        let asked = json!({"field": "boats.berth", "all": true, "page": page});
        let answer = client.call("trace", asked).unwrap();
        assert!(answer.len() < 16_500);
        let (text, footer) = answer.rsplit_once("\nPage ").unwrap();
        whole += text;
        page += 1;
        if !footer.contains(&format!("`page`: {page}.")) {
            break;
        }
        assert!(footer.contains("gap"), "{footer}");
    }
    assert_eq!(whole, output(root.path(), &["trace", "boats.berth", "--all"]));

    write(root.path(), "b.sql", VIEW);
    let later = client.call("trace", json!({"field": "boats.berth", "all": true, "page": 2}));
    assert!(later.unwrap().starts_with("note: this answer is new"));
}

#[test]
fn a_root_that_is_missing_stops_the_server_at_once() {
    let ended = command(SHOP, &["mcp", "-C", "nowhere"]).output().unwrap();
    assert_eq!((ended.status.code(), ended.stdout), (Some(2), Vec::new()));
}
