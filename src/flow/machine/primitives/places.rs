//! Primitives for places, routes, jobs and transforms.

use std::rc::Rc;

use super::Primitive;
use crate::flow::findings::{Column, Shape, Source, positional};
use crate::flow::machine::Machine;
use crate::flow::machine::arguments::Arguments;
use crate::flow::machine::heap::{Key, Obj};
use crate::flow::machine::leaves::Sight;
use crate::flow::machine::routes::{self, Route};
use crate::flow::machine::text::spelled;
use crate::flow::machine::trace::{Trace, map_traces};
use crate::flow::machine::value::{Atom, Value};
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
        let log = it.place(Kind::Log, String::new(), Class::Verified);
        let message = it.take(&log, sym!("message"));
        it.write(&message, &a.all(), Sight::Printed);
        Value::NULL
    }),
    Primitive("write", |it, a| {
        it.write(&a.at(0), &a.at(1), Sight::Sent);
        Value::NULL
    }),
    Primitive("record_dataset_flow", |it, a| {
        let [sources, targets] = [0, 1].map(|index| {
            a.at(index).traces().filter_map(|trace| it.place_of(trace)).collect::<Vec<_>>()
        });
        let at = it.at;
        it.found
            .feeds
            .extend(sources.iter().flat_map(|&from| targets.iter().map(move |&to| (from, to, at))));
        Value::NULL
    }),
    // Gives a place a property, if the value is that place as a whole.
    Primitive("set_place_property", |it, a| {
        if it.is_guessing {
            return Value::NULL;
        }
        let is_whole = |trace: &Trace| it.spots.depth(trace.spot) == 0 && trace.way.whole;
        let whole = a.at(0).only(|atom| matches!(atom, Atom::Trace(trace) if is_whole(trace)));
        let places: Vec<_> = whole.traces().filter_map(|trace| it.place_of(trace)).collect();
        for place in places {
            let properties = &mut it.found.places[place].properties;
            let text = a.at(2).atoms().iter().find_map(|atom| spelled(atom, "*"));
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
        let place =
            it.place(Kind::Table, format!("{name}#{}", it.found.writes.len()), Class::Verified);
        define(it, &place.into(), &a, Some(name))
    }),
    Primitive("find_view", |it, a| match a.at(0).string().and_then(|name| it.view(name)) {
        Some(place) => Trace::of(it.spots.root(Source::Place(place)), Class::Verified).into(),
        None => Value::NULL,
    }),
    Primitive("declare_table", declare),
    Primitive("remove", |it, a| {
        it.remove(&a.at(0), &a.at(1));
        Value::NULL
    }),
    Primitive("sql", sql),
    Primitive("add_row_dependency", |it, a| {
        for (_, trace) in it.leaves(&a.all(), Sight::Held) {
            if it.kind_of(trace.spot) == Some(Kind::Table) && it.spots.depth(trace.spot) == 1 {
                it.entries.touched.entry(trace.spot).or_insert(trace.start().unwrap_or(it.at));
            }
        }
        Value::NULL
    }),
    Primitive("record_validations", |it, a| {
        it.note_checks(&a.at(0), &a.at(1));
        a.at(0)
    }),
    Primitive("gap", |it, a| {
        let message = a.at(0).atoms().iter().find_map(|atom| spelled(atom, "…"));
        let reads = it.sources(&a.at(1));
        let next = a.named(sym!("next")).and_then(|next| next.string());
        if let Some(message) = message.filter(|_| a.positional.len() < 2 || !reads.is_empty()) {
            let cause = a
                .named(sym!("cause"))
                .and_then(|cause| cause.string())
                .map_or(message.clone(), |cause| cause.to_string());
            it.doubt(
                GapCode::Unsupported,
                message,
                cause,
                next.map_or("check this code by hand", Sym::text),
                reads,
            );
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
    Primitive("masked", |it, a| derive(it, a, Transform::Mask)),
    Primitive("hashed", |it, a| derive(it, a, Transform::Hash)),
    Primitive("condition", |it, a| derive(it, a, Transform::Condition)),
    Primitive("partition_key", |it, a| derive(it, a, Transform::Partition)),
    Primitive("join_key", |it, a| derive(it, a, Transform::Join)),
    Primitive("filter_key", |it, a| derive(it, a, Transform::Filter)),
    Primitive("group_key", |it, a| derive(it, a, Transform::Group)),
    Primitive("sort_key", |it, a| derive(it, a, Transform::Sort)),
    Primitive("inferred", |it, a| it.weakened(&a.all(), Class::Inferred)),
    Primitive("opaque", |it, a| {
        it.derive(&a.all(), Transform::Compute, Class::Inferred).or(Value::UNKNOWN)
    }),
    Primitive("call_as_inferred", |it, a| {
        let ceiling = std::mem::replace(&mut it.ceiling, Class::Inferred);
        let result = it.call(&a.at(0), Arguments::default());
        it.ceiling = ceiling;
        it.weakened(&result, Class::Inferred)
    }),
    Primitive("ambiguous_rows", |it, a| {
        let all = a.all();
        let sources: Rc<[Source]> = all.traces().map(|trace| it.spots.source(trace.spot)).collect();
        map_traces(&all, |trace| Trace {
            rivals: (sources.len() > 1).then(|| sources.clone()),
            ..trace.clone()
        })
    }),
    Primitive("positional_name", |_, a| match a.at(0) {
        Value::One(Atom::Int(index)) => positional(index.max(0) as usize).into(),
        _ => Value::UNKNOWN,
    }),
    Primitive("route", route),
    Primitive("mount", |it, a| {
        it.summaries.forbid();
        it.hold(a.all());
        for outer in identities(&a.at(0)) {
            for inner in identities(&a.at(1)) {
                for prefix in routes::paths(&a.at(2)) {
                    it.routes.mount(outer, inner, prefix);
                }
            }
        }
        a.at(0)
    }),
    Primitive("register_job", |it, a| {
        it.summaries.forbid();
        let (name, at) = it.name_of(&a.at(1));
        it.entries.jobs.push((a.at(0), name, at.filter(|at| at.is_real()).unwrap_or(it.at)));
        Value::NULL
    }),
    Primitive("endpoint", |it, _| request(it, |request| request.endpoint.clone().into())),
    Primitive("request_method", |it, _| {
        request(it, |request| {
            request.is_method_asked = true;
            request.method.into()
        })
    }),
    Primitive("path_parameters", |it, _| {
        let path =
            it.entries.request.as_ref().map(|request| request.path.clone()).unwrap_or_default();
        it.summaries.forbid();
        it.list(routes::parameters(&path).map(Value::from))
    }),
    Primitive("entry_context", |it, _| {
        it.summaries.forbid();
        let context = it
            .entries
            .context
            .take()
            .unwrap_or_else(|| it.heap.make_as_old(it.libraries.record.clone()));
        it.entries.context.insert(context).clone().into()
    }),
];

fn identities(value: &Value) -> impl Iterator<Item = usize> {
    value.atoms().iter().filter(|atom| !matches!(atom, Atom::Module(_))).filter_map(Atom::identity)
}

fn request(
    it: &mut Machine,
    ask: impl FnOnce(&mut crate::flow::machine::entries::Request) -> Value,
) -> Value {
    it.summaries.forbid();
    it.entries.request.as_mut().map_or(Value::UNKNOWN, ask)
}

fn derive(it: &mut Machine, arguments: Arguments, transform: Transform) -> Value {
    it.derive(&arguments.all(), transform, Class::Verified)
}

fn place(it: &mut Machine, kind: Kind, arguments: Arguments) -> Value {
    let places = it.places(kind, &arguments.at(0));
    for place in places.traces().filter_map(|trace| it.place_of(trace)).collect::<Vec<_>>() {
        for (name, value) in
            arguments.named.iter().filter(|(_, value)| !value.present().is_nothing())
        {
            let number = value.atoms().iter().find_map(|atom| {
                if let Atom::Int(number) = atom { Some(number.to_string()) } else { None }
            });
            let properties = &mut it.found.places[place].properties;
            if !properties.iter().any(|(known, _)| known == name) {
                properties.push((*name, number.unwrap_or("set at run time".into())));
            }
        }
    }
    places
}

fn define(it: &mut Machine, place: &Value, arguments: &Arguments, view: Option<Sym>) -> Value {
    let mut columns = Vec::new();
    for (key, value) in arguments.at(1).objects().flat_map(Obj::cells) {
        if let Key::Name(name) = key
            && !name.is_hidden()
            && !value.held().is_nothing()
            && !columns.contains(&name)
        {
            columns.push(name);
        }
    }
    // Rows from an unknown source may have any column.
    if arguments.at(1).objects().any(|rows| rows.cell(Key::Base).has_unknown()) {
        columns.push(sym!("*"));
    }
    it.define(place, columns, &arguments.at(1).or(arguments.at(2)), view);
    Value::NULL
}

fn declare(it: &mut Machine, arguments: Arguments) -> Value {
    let Some(place) = arguments.at(0).traces().find_map(|trace| it.place_of(trace)) else {
        return Value::NULL;
    };
    let mut columns = Vec::new();
    for (column, _) in it.each_element(&arguments.at(1)) {
        let Some((name, column)) =
            column.objects().find_map(|column| Some((column.get(sym!("name")).string()?, column)))
        else {
            continue;
        };
        let target = column.get(sym!("references")).traces().find_map(|trace| it.place_of(trace));
        columns.push(Column {
            name,
            data_type: column.get(sym!("type")).string(),
            nullable: if let Value::One(Atom::Bool(truth)) = column.get(sym!("nullable")) {
                Some(truth)
            } else {
                None
            },
            is_key: it.truth(&column.get(sym!("key"))) == Some(true),
            references: target.map(|target| (target, column.get(sym!("on_delete")).string())),
            at: column.at,
        });
    }
    let is_complete =
        arguments.named(sym!("complete")).is_none_or(|truth| it.truth(&truth) == Some(true));
    it.found.shapes.push(Shape { place, columns, is_complete, at: it.at });
    Value::NULL
}

/// Parameters come as a list, a map, or a record of unknown shape.
fn sql(it: &mut Machine, arguments: Arguments) -> Value {
    let mut parameters = Vec::new();
    for atom in arguments.at(1).atoms() {
        let given = Value::from(atom.clone());
        match atom {
            Atom::Object(map) if Rc::ptr_eq(&map.class, &it.libraries.dict) => {
                parameters.push((sym!(""), given))
            }
            Atom::Object(_) => {
                let mut is_placed = true;
                for (index, (element, is_sure)) in it.each_element(&given).into_iter().enumerate() {
                    is_placed &= is_sure;
                    parameters
                        .push((if is_placed { positional(index) } else { sym!("?") }, element));
                }
                let named = it.hook(&given, sym!("__mapping__"), Vec::new());
                parameters.extend(named.map(|named| (sym!(""), named)));
            }
            _ => parameters.push((sym!(""), given)),
        }
    }
    it.query(&arguments.at(0), parameters, arguments.at(2).string())
}

fn route(it: &mut Machine, arguments: Arguments) -> Value {
    it.summaries.forbid();
    it.hold(arguments.at(0));
    let methods: Vec<_> =
        it.each_element(&arguments.at(1)).iter().filter_map(|(one, _)| one.string()).collect();
    let handler = arguments.at(3).only(|atom| !matches!(atom, Atom::Module(_)));
    for router in identities(&arguments.at(0)) {
        for path in routes::paths(&arguments.at(2)) {
            it.routes.add(Route {
                router,
                methods: methods.clone(),
                path,
                handler: handler.clone(),
                serve: arguments.at(4),
                at: it.at,
            });
        }
    }
    arguments.at(0)
}
