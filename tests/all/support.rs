//! Scratch repositories, the binary, and a ledger as readable text.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use fieldtrace::Options;
use fieldtrace::ledger::{Class, Contract, Dataset, End, Field, Ledger};
use tempfile::TempDir;

pub const SHOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/shop");

pub const HOSTILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/hostile");

pub fn tree(files: &[(&str, impl AsRef<[u8]>)]) -> TempDir {
    let root = TempDir::new().unwrap();
    for (name, content) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    root
}

/// Every file below a folder, by its path.
pub fn files_in(root: impl AsRef<Path>) -> BTreeMap<String, String> {
    let (mut files, mut todo) = (BTreeMap::new(), vec![root.as_ref().to_owned()]);
    while let Some(path) = todo.pop() {
        if path.is_dir() {
            todo.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
            files.insert(name, fs::read_to_string(path).unwrap());
        }
    }
    files
}

pub fn copy(root: &str) -> TempDir {
    tree(&files_in(root).iter().map(|(name, text)| (&**name, text)).collect::<Vec<_>>())
}

pub fn scan_in(root: &Path, dialect: Option<&str>) -> Ledger {
    let mut options = Options::default();
    options.dialect = dialect.map(String::from);
    options.threads = Some(2);
    fieldtrace::scan(root, &options).unwrap()
}

/// Scans one PostgreSQL file.
pub fn scan_sql(sql: impl AsRef<[u8]>) -> Ledger {
    scan_in(tree(&[("model.sql", sql)]).path(), Some("postgres"))
}

pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

pub fn command(directory: impl AsRef<Path>, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fieldtrace"));
    command.current_dir(directory).args(args).env_remove("CLICOLOR_FORCE");
    command
}

pub fn run(directory: impl AsRef<Path>, args: &[&str]) -> Run {
    let done = command(directory, args).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: done.status.code(), out: text(done.stdout), err: text(done.stderr) }
}

/// The output of a command that must succeed.
pub fn output(directory: impl AsRef<Path>, args: &[&str]) -> String {
    let run = run(directory, args);
    assert_eq!(run.code, Some(0), "{args:?}: {}", run.err);
    run.out
}

pub fn is_blessing() -> bool {
    std::env::var_os("BLESS").is_some()
}

pub fn label(ledger: &Ledger, end: &End) -> String {
    let dataset = dataset_name(ledger, &end.dataset);
    end.field.as_ref().map_or(dataset.clone(), |field| format!("{dataset}.{field}"))
}

fn dataset_name(ledger: &Ledger, id: &str) -> String {
    let dataset = ledger.dataset(id).unwrap();
    let has_twin =
        ledger.datasets.iter().any(|d| d.name == dataset.name && d.system != dataset.system);
    if has_twin { format!("{}/{}", dataset.system, dataset.name) } else { dataset.name.to_string() }
}

/// A line for each dataset, edge and gap. With `details`, types, keys, history and evidence too.
pub fn describe(ledger: &Ledger, details: bool) -> String {
    let mut text = String::new();
    for dataset in &ledger.datasets {
        describe_dataset(&mut text, ledger, dataset, details);
    }
    for edge in &ledger.edges {
        let (from, to) = (label(ledger, &edge.from), label(ledger, &edge.to));
        let what = if edge.star.is_some() { "*" } else { edge.transform.as_str() };
        write!(text, "{from} -> {to} {what}").unwrap();
        if edge.class != Class::Verified {
            write!(text, " ({})", edge.class).unwrap();
        }
        if let Some(when) = &edge.when {
            write!(text, " when {when}").unwrap();
        }
        for by in edge.by.iter().filter(|_| details) {
            write!(text, " by {by}").unwrap();
        }
        text.push_str(if edge.volatile && details { " volatile\n" } else { "\n" });
        if let Some(seen) = &edge.observed {
            let own = seen.source_class.map_or("missing from the source", Class::as_str);
            let run = [Some(&seen.run.job), seen.run.id.as_ref(), seen.run.time.as_ref()];
            let run: Vec<_> = run.into_iter().flatten().map(|word| &**word).collect();
            writeln!(text, "    {own}; run {}", run.join(" ")).unwrap();
        }
        for tie in edge.tie.iter().filter(|_| details) {
            writeln!(text, "    tied: {}", tie.why).unwrap();
        }
        for step in edge.evidence.iter().filter(|_| details) {
            let expression = step.expression.as_deref().unwrap_or_default();
            writeln!(
                text,
                "{}",
                format!("    {}:{} {expression}", step.position(), step.column).trim_end()
            )
            .unwrap();
        }
    }
    for one in &ledger.contracts {
        describe_contract(&mut text, ledger, one, details);
    }
    for gap in &ledger.gaps {
        let on = gap.dataset.as_ref().map(|id| format!(" on {}", dataset_name(ledger, id)));
        writeln!(text, "gap {} {}{}: {}", gap.code, gap.at, on.unwrap_or_default(), gap.message)
            .unwrap();
        for line in gap.next.lines().skip(1) {
            writeln!(text, "    {line}").unwrap();
        }
    }
    text
}

fn describe_contract(text: &mut String, ledger: &Ledger, contract: &Contract, details: bool) {
    let fields = signature(&contract.fields, details);
    writeln!(text, "contract {} {}({})", contract.format, contract.name, fields.join(", "))
        .unwrap();
    let mut note = |line: String| writeln!(text, "    {line}").unwrap();
    for bound in &contract.datasets {
        let part = bound.field.iter().map(|field| format!(".{field}")).collect::<String>();
        let name = dataset_name(ledger, &bound.dataset);
        note(format!("of {name}{part} ({}): {}", bound.class, bound.tie.why));
    }
    if details {
        for owner in &contract.owners {
            note(format!("owner {owner}"));
        }
        for (key, value) in &contract.properties {
            note(format!("{key} = {value}"));
        }
        for item in contract.fields.iter().flat_map(field_notes) {
            note(item);
        }
    }
}

fn signature(fields: &[Field], details: bool) -> Vec<String> {
    let words = |field: &Field| {
        let null = field.nullable.map(|nullable| if nullable { "null" } else { "not null" });
        let default = field.default.as_ref().map(|default| format!("= {default}"));
        let more = [field.data_type.as_deref(), null, default.as_deref()].into_iter().flatten();
        let words: Vec<_> = [&*field.name].into_iter().chain(more.filter(|_| details)).collect();
        words.join(" ")
    };
    fields.iter().map(words).collect()
}

fn describe_dataset(text: &mut String, ledger: &Ledger, dataset: &Dataset, details: bool) {
    let mut fields = signature(&dataset.fields, details);
    fields.extend((!dataset.complete).then(|| "…".into()));
    writeln!(text, "{} {}({})", dataset.kind, dataset_name(ledger, &dataset.id), fields.join(", "))
        .unwrap();
    if !details {
        return;
    }
    let mut note = |line: String| writeln!(text, "    {line}").unwrap();
    for (what, names) in [
        ("alias", &dataset.aliases),
        ("formerly", &dataset.formerly),
        ("owner", &dataset.owners),
        ("tag", &dataset.tags),
    ] {
        for name in names.iter() {
            note(format!("{what} {name}"));
        }
    }
    if let Some(about) = &dataset.description {
        note(format!("about: {about}"));
    }
    for (key, value) in &dataset.properties {
        note(format!("{key} = {value}"));
    }
    for check in &dataset.health {
        let of = check.field.iter().map(|field| format!(" of {field}")).collect::<String>();
        let age = check.age_seconds.iter().map(|age| format!(", {age} s old")).collect::<String>();
        note(format!("{} {}{of}: {}{age}", check.kind, check.name, check.outcome));
    }
    for removal in &dataset.lifecycle {
        let by = removal.by.iter().map(|by| format!(" by {by}")).collect::<String>();
        note(format!("{}({}){by} at {}", removal.kind, removal.fields.join(", "), removal.at));
    }
    for grant in &dataset.grants {
        note(format!(
            "{} may {} {}",
            grant.to,
            grant.privilege,
            grant.field.as_deref().unwrap_or("*")
        ));
    }
    for constraint in &dataset.constraints {
        let far = constraint.references.iter().map(|far| {
            let action = far.on_delete.as_deref().unwrap_or("no action");
            format!(
                " -> {}({}) {action}",
                dataset_name(ledger, &far.dataset),
                far.fields.join(", ")
            )
        });
        let more: String =
            far.chain(constraint.expression.iter().map(|check| format!(" {check}"))).collect();
        note(format!("{}({}){more}", constraint.kind, constraint.fields.join(", ")));
    }
    for item in dataset.fields.iter().flat_map(field_notes) {
        note(item);
    }
}

fn field_notes(field: &Field) -> Vec<String> {
    let mut notes = Vec::new();
    let mut note = |line| notes.push(line);
    if let Some(about) = &field.description {
        note(format!("{}: {about}", field.name));
    }
    for (key, value) in &field.properties {
        note(format!("{}: {key} = {value}", field.name));
    }
    for (what, list) in [("tag", &field.tags), ("value", &field.values)] {
        for item in list.iter() {
            note(format!("{}: {what} {item}", field.name));
        }
    }
    for line in &field.history {
        let names: Vec<_> =
            [&line.from, &line.to].into_iter().flatten().map(|name| &**name).collect();
        note(format!("{} {} {} at {}", field.name, line.event, names.join(" -> "), line.at));
    }
    notes
}

pub fn git(root: &Path, args: &[&str]) {
    let mut git = Command::new("git");
    git.current_dir(root).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    // A fixed author and time give the same commits on every machine.
    for who in ["AUTHOR", "COMMITTER"] {
        git.env(format!("GIT_{who}_NAME"), "test")
            .env(format!("GIT_{who}_EMAIL"), "test@example.com");
        git.env(format!("GIT_{who}_DATE"), "2026-01-01T00:00:00Z");
    }
    let done = git.args(["-c", "maintenance.auto=false"]).args(args).output().unwrap();
    assert!(done.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&done.stderr));
}

pub fn commit(root: &Path) {
    for args in [
        &["init", "-q", "-b", "main"][..],
        &["add", "-A"],
        &["commit", "-qm", "step", "--allow-empty"],
    ] {
        git(root, args);
    }
}

pub fn json(directory: impl AsRef<Path>, args: &[&str]) -> serde_json::Value {
    let run = run(directory, &[args, &["--format", "json"]].concat());
    serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("{args:?}: {}", run.err))
}
