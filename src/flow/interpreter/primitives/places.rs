//! Primitives for places, routes, jobs and transforms.

use std::rc::Rc;

use super::Primitive;
use crate::flow::findings::{Column, Source, TableDeclaration, positional_name};
use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::entry_points::EntryPoint;
use crate::flow::interpreter::heap::{CellKey, ObjectRef};
use crate::flow::interpreter::leaves::UseKind;
use crate::flow::interpreter::missing_model::Doubt;
use crate::flow::interpreter::routes::{self, Route};
use crate::flow::interpreter::text::text_with_placeholders;
use crate::flow::interpreter::tracked::{TrackedValue, map_tracked};
use crate::flow::interpreter::value::{Atom, Value};
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, GapCode, Kind, Transform};

pub const ALL: &[Primitive] = &[
    Primitive("table", |it, a| place(it, Kind::Table, a)),
    Primitive("topic", |it, a| place(it, Kind::Topic, a)),
    Primitive("cache", |it, a| place(it, Kind::Cache, a)),
    Primitive("index", |it, a| place(it, Kind::Index, a)),
    Primitive("file", |it, a| place(it, Kind::File, a)),
    Primitive("external", |it, a| place(it, Kind::External, a)),
    Primitive("logged", |it, a| {
        let log = it.intern_place(Kind::Log, String::new(), Class::Verified);
        let message = it.tracked_member(&log, sym!("message"));
        it.record_write(&message, &a.all(), UseKind::Printed);
        Value::NULL
    }),
    Primitive("write", |it, a| {
        it.write_or_keep(&a.at(0), &a.at(1));
        Value::NULL
    }),
    Primitive("record_dataset_flow", |it, a| {
        let [sources, targets] = [0, 1].map(|index| {
            a.at(index).tracked().filter_map(|trace| it.place_of(trace)).collect::<Vec<_>>()
        });
        for end in a.all().tracked() {
            it.note_unlogged_use(end.access_path);
        }
        let at = it.at;
        it.findings
            .dataset_flows
            .extend(sources.iter().flat_map(|&from| targets.iter().map(move |&to| (from, to, at))));
        Value::NULL
    }),
    // Gives a place a property, if the value is that place as a whole.
    Primitive("set_place_property", |it, a| {
        if it.is_speculating {
            return Value::NULL;
        }
        let is_whole = |trace: &TrackedValue| {
            it.access_paths.depth(trace.access_path) == 0 && trace.kind.keeps_members
        };
        let whole = a.at(0).filter(|atom| matches!(atom, Atom::Tracked(trace) if is_whole(trace)));
        for place in whole.tracked() {
            it.note_unlogged_use(place.access_path);
        }
        let places: Vec<_> = whole.tracked().filter_map(|trace| it.place_of(trace)).collect();
        for place in places {
            let properties = &mut it.findings.places[place].properties;
            let text = a.at(2).atoms().iter().find_map(|atom| text_with_placeholders(atom, "*"));
            let Some((key, text)) = a.at(1).string().zip(text) else { continue };
            match properties.iter_mut().find(|(known, _)| *known == key) {
                None => properties.push((key, text)),
                Some((_, all)) if !all.split(", ").any(|one| one == text) => {
                    *all += &format!(", {text}")
                }
                Some(_) => {}
            }
        }
        Value::NULL
    }),
    Primitive("define_table", |it, a| define(it, &a.at(0), &a, None)),
    Primitive("define_view", |it, a| {
        let Some(name) = a.at(0).string() else { return Value::NULL };
        let place = it.intern_place(
            Kind::Table,
            format!("{name}#{}.{}", it.findings.writes.len(), it.lane_name()),
            Class::Verified,
        );
        define(it, &place.into(), &a, Some(name))
    }),
    Primitive("find_view", |it, a| match a.at(0).string().and_then(|name| it.find_view(name)) {
        Some(place) => {
            TrackedValue::new(it.access_paths.root(Source::Place(place)), Class::Verified).into()
        }
        None => Value::NULL,
    }),
    Primitive("declare_table", declare),
    Primitive("remove", |it, a| {
        it.record_removal(&a.at(0), &a.at(1));
        let is_exact =
            a.named(sym!("exact")).is_none_or(|it_is| it.truthiness(&it_is) == Some(true));
        it.note_delete(&a.at(0), &a.at(1), &a.named(sym!("row")).unwrap_or_default(), is_exact);
        Value::NULL
    }),
    Primitive("found_by", |it, a| {
        it.note_lookup(&a.at(0), &a.at(1), &a.at(2));
        a.at(2)
    }),
    Primitive("sql", sql),
    Primitive("add_row_dependency", |it, a| {
        for (_, trace) in it.leaves(&a.all(), UseKind::Contents) {
            if it.place_kind(trace.access_path) == Some(Kind::Table)
                && it.access_paths.depth(trace.access_path) == 1
            {
                it.entry_points
                    .row_dependencies
                    .entry(trace.access_path)
                    .or_insert(trace.first_span().unwrap_or(it.at));
            }
        }
        Value::NULL
    }),
    Primitive("record_validations", |it, a| {
        it.record_validations(&a.at(0), &a.at(1));
        a.at(0)
    }),
    Primitive("gap", |it, a| {
        let message = a.at(0).atoms().iter().find_map(|atom| text_with_placeholders(atom, "…"));
        let reads = it.sources(&a.at(1));
        let next = a.named(sym!("next")).and_then(|next| next.string());
        let next = match a.named(sym!("unmodelled")) {
            Some(call) => {
                it.model_to_add(call.string().map(|path| Sym::new(&path)), Doubt::Returns)
            }
            None => next.map_or("check this code by hand", Sym::text).into(),
        };
        if let Some(message) = message.filter(|_| a.positional.len() < 2 || !reads.is_empty()) {
            let cause = a
                .named(sym!("cause"))
                .and_then(|cause| cause.string())
                .map_or(message.clone(), |cause| cause.to_string());
            let escapes = a.named(sym!("escapes")).is_some();
            let record =
                if escapes { Interpreter::record_escape_gap } else { Interpreter::record_gap };
            record(it, GapCode::Unsupported, message, cause, &next, reads);
        }
        Value::NULL
    }),
    Primitive("cast", |it, a| derive(it, a, Transform::Cast)),
    Primitive("fallback", |it, a| derive(it, a, Transform::Default)),
    Primitive("extract", |it, a| derive(it, a, Transform::Extract)),
    Primitive("compute", |it, a| derive(it, a, Transform::Compute)),
    Primitive("aggregate", |it, a| derive(it, a, Transform::Aggregate)),
    Primitive("window", |it, a| derive(it, a, Transform::Window)),
    Primitive("encrypted", |it, a| derive(it, a, Transform::Encrypt)),
    Primitive("decrypted", |it, a| derive(it, a, Transform::Decrypt)),
    Primitive("masked", |it, a| derive(it, a, Transform::Mask)),
    Primitive("hashed", |it, a| derive(it, a, Transform::Hash)),
    Primitive("condition", |it, a| derive(it, a, Transform::Condition)),
    Primitive("partition_key", |it, a| derive(it, a, Transform::Partition)),
    Primitive("join_key", |it, a| derive(it, a, Transform::Join)),
    Primitive("filter_key", |it, a| derive(it, a, Transform::Filter)),
    Primitive("group_key", |it, a| derive(it, a, Transform::Group)),
    Primitive("sort_key", |it, a| derive(it, a, Transform::Sort)),
    Primitive("inferred", |it, a| it.capped_copy(&a.all(), Class::Inferred)),
    Primitive("opaque", |it, a| {
        it.derive(&a.all(), Transform::Compute, Class::Inferred).union(Value::UNKNOWN)
    }),
    Primitive("call_as_inferred", |it, a| {
        it.as_inferred(|it| it.call(&a.at(0), Arguments::default()))
    }),
    Primitive("call_keeping_globals", |it, a| {
        it.keeping_globals(|it| it.call(&a.at(0), Arguments::default()))
    }),
    Primitive("ambiguous_rows", |it, a| {
        let all = a.all();
        for row in all.tracked() {
            it.note_unlogged_use(row.access_path);
        }
        let sources: Rc<[Source]> =
            all.tracked().map(|trace| it.access_paths.source(trace.access_path)).collect();
        map_tracked(&all, |trace| TrackedValue {
            candidate_sources: (sources.len() > 1).then(|| sources.clone()),
            ..trace.clone()
        })
    }),
    Primitive("positional_name", |_, a| match a.at(0) {
        Value::One(Atom::Int(index)) => positional_name(index.max(0) as usize).into(),
        _ => Value::UNKNOWN,
    }),
    Primitive("route", route),
    Primitive("mount", |it, a| {
        it.memo.mark_uncacheable();
        it.keep_alive(a.all());
        if let (Value::One(Atom::Null), Some(prefix)) = (a.at(0), a.at(2).string()) {
            let inner = a.at(1);
            it.routes.own_prefixes.extend(identities(&inner).map(|id| (id, prefix.to_string())));
        }
        for outer in identities(&a.at(0)) {
            for inner in identities(&a.at(1)) {
                for prefix in routes::path_strings(&a.at(2)) {
                    it.routes.mount(outer, inner, prefix);
                }
            }
        }
        a.at(0)
    }),
    Primitive("register_job", |it, a| {
        it.memo.mark_uncacheable();
        let (name, at) = it.name_and_span(&a.at(1));
        let at = at.filter(|at| at.is_in_source()).unwrap_or(it.at);
        it.entry_points.jobs.push(EntryPoint::Job(a.at(0), name, at));
        Value::NULL
    }),
    Primitive("endpoint", |it, _| {
        // A summary's request is a variable of its own.
        if it.request_source().is_none() {
            it.memo.mark_uncacheable();
        }
        it.entry_points.request.as_ref().map_or(Value::UNKNOWN, |own| own.endpoint.clone().into())
    }),
    Primitive("request_method", |it, a| {
        it.read_method(a.named.is_empty()).map_or(Value::UNKNOWN, Value::from)
    }),
    Primitive("path_parameters", |it, _| {
        let path = it
            .entry_points
            .request
            .as_ref()
            .map(|request| request.path.clone())
            .unwrap_or_default();
        it.memo.mark_uncacheable();
        it.new_list(routes::path_parameters(&path).map(Value::from))
    }),
    Primitive("entry_context", |it, _| it.entry_context().into()),
];

fn identities(value: &Value) -> impl Iterator<Item = usize> {
    value.atoms().iter().filter(|atom| !matches!(atom, Atom::Module(_))).filter_map(Atom::identity)
}

fn derive(it: &mut Interpreter, arguments: Arguments, transform: Transform) -> Value {
    it.derive(&arguments.all(), transform, Class::Verified)
}

fn place(it: &mut Interpreter, kind: Kind, arguments: Arguments) -> Value {
    let places = it.resolve_places(kind, &arguments.at(0));
    for place in places.tracked().filter_map(|tracked| it.place_of(tracked)).collect::<Vec<_>>() {
        for (name, value) in
            arguments.named.iter().filter(|(_, value)| !value.without_null_or_err().is_nothing())
        {
            let number = value.atoms().iter().find_map(|atom| {
                if let Atom::Int(number) = atom { Some(number.to_string()) } else { None }
            });
            let properties = &mut it.findings.places[place].properties;
            if !properties.iter().any(|(known, _)| known == name) {
                properties.push((*name, number.unwrap_or("set at run time".into())));
            }
        }
    }
    places
}

fn define(it: &mut Interpreter, place: &Value, arguments: &Arguments, view: Option<Sym>) -> Value {
    let mut columns = Vec::new();
    for (key, value) in arguments.at(1).objects().flat_map(ObjectRef::cells) {
        if let CellKey::Name(name) = key
            && !name.is_dunder()
            && !value.if_set().is_nothing()
            && !columns.contains(&name)
        {
            columns.push(name);
        }
    }
    // Rows from an unknown source may have any column.
    if arguments.at(1).objects().any(|rows| rows.cell(CellKey::Base).has_unknown()) {
        columns.push(sym!("*"));
    }
    it.record_definition(place, columns, &arguments.at(1).union(arguments.at(2)), view);
    Value::NULL
}

fn declare(it: &mut Interpreter, arguments: Arguments) -> Value {
    let Some(place) = arguments.at(0).tracked().find_map(|tracked| it.place_of(tracked)) else {
        return Value::NULL;
    };
    let mut columns = Vec::new();
    for (column, _) in it.elements(&arguments.at(1)) {
        let Some((name, column)) =
            column.objects().find_map(|column| Some((column.get(sym!("name")).string()?, column)))
        else {
            continue;
        };
        let target =
            column.get(sym!("references")).tracked().find_map(|tracked| it.place_of(tracked));
        columns.push(Column {
            name,
            data_type: column.get(sym!("type")).string(),
            nullable: if let Value::One(Atom::Bool(truth)) = column.get(sym!("nullable")) {
                Some(truth)
            } else {
                None
            },
            is_key: it.truthiness(&column.get(sym!("key"))) == Some(true),
            references: target.map(|target| (target, column.get(sym!("on_delete")).string())),
            at: column.at,
        });
    }
    let is_complete =
        arguments.named(sym!("complete")).is_none_or(|truth| it.truthiness(&truth) == Some(true));
    it.findings.declarations.push(TableDeclaration { place, columns, is_complete, at: it.at });
    Value::NULL
}

/// Parameters come as a list, a map, or a record of unknown shape.
fn sql(it: &mut Interpreter, arguments: Arguments) -> Value {
    let mut parameters = Vec::new();
    for atom in arguments.at(1).atoms() {
        let given = Value::from(atom.clone());
        match atom {
            Atom::Object(map) if Rc::ptr_eq(&map.class, &it.libraries.dict) => {
                parameters.push((sym!(""), given))
            }
            Atom::Object(_) => {
                let mut is_placed = true;
                for (index, (element, is_sure)) in it.elements(&given).into_iter().enumerate() {
                    is_placed &= is_sure;
                    parameters.push((
                        if is_placed { positional_name(index) } else { sym!("?") },
                        element,
                    ));
                }
                let named = it.call_hook(&given, sym!("__mapping__"), &[]);
                parameters.extend(named.map(|named| (sym!(""), named)));
            }
            _ => parameters.push((sym!(""), given)),
        }
    }
    let result = it.record_query(&arguments.at(0), parameters, arguments.at(2).string());
    it.note_sql_delete(&arguments.at(0), &arguments.at(1), &result);
    result
}

fn route(it: &mut Interpreter, arguments: Arguments) -> Value {
    it.memo.mark_uncacheable();
    it.keep_alive(arguments.at(0));
    let methods: Vec<_> =
        it.elements(&arguments.at(1)).iter().filter_map(|(one, _)| one.string()).collect();
    let handler = arguments.at(3).filter(|atom| !matches!(atom, Atom::Module(_)));
    for router in identities(&arguments.at(0)) {
        for path in routes::path_strings(&arguments.at(2)) {
            it.routes.add(Route {
                router,
                methods: methods.clone(),
                path,
                is_partly_known: false,
                handler: handler.clone(),
                serve: arguments.at(4),
                at: it.at,
            });
        }
    }
    arguments.at(0)
}
