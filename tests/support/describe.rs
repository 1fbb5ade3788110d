//! A ledger as readable text: the form of every case's answer.

use std::fmt::Write;

use fieldtrace::ledger::{Class, Contract, Dataset, End, Field, Ledger};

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
