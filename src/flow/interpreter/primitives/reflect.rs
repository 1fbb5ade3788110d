//! Primitives for reflection on classes, functions and types.

use std::rc::Rc;

use super::Primitive;
use super::data::or_null;
use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::bind::unanimous;
use crate::flow::interpreter::class::RuntimeClass;
use crate::flow::interpreter::heap::{CellKey, ObjectRef};
use crate::flow::interpreter::types::type_arguments_of;
use crate::flow::interpreter::value::{Atom, Closure, GenericKind, Value};
use crate::flow::ir::{ClassKind, ParameterKind};
use crate::flow::sym::{Sym, sym};

pub const ALL: &[Primitive] = &[
    Primitive("class_of", |it, a| it.types_of(&a.at(0))),
    Primitive("is_instance", |it, a| {
        let (value, class) = (a.at(0), a.at(1));
        let answers = value.atoms().iter().map(|atom| it.is_instance(atom, &class));
        unanimous(answers).map_or(Value::UNKNOWN, Value::from)
    }),
    Primitive("filter_instances", |it, a| {
        or_null(
            a.at(0)
                .atoms()
                .iter()
                .filter(|atom| it.is_instance(atom, &a.at(1)) == Some(true))
                .cloned()
                .collect(),
        )
    }),
    Primitive("is_subclass", |it, a| {
        let bases = it.classes_of(&a.at(1));
        it.classes_of(&a.at(0))
            .iter()
            .any(|class| bases.iter().any(|base| class.is_subclass_of(base)))
            .into()
    }),
    Primitive("get_member", get),
    Primitive("template_part", template_part),
    Primitive("has_member", |it, a| {
        let Some(name) = a.at(1).string() else { return Value::UNKNOWN };
        let has = |atom: &Atom| {
            let class =
                if let Atom::Class(class) = atom { class.clone() } else { it.class_of(atom) };
            let is_own = matches!(atom, Atom::Object(object) if !object.get(name).is_nothing());
            let is_there = is_own
                || it.find_member(&class, name).is_some()
                || it.model_members(&class).is_some_and(|all| !all.get(name).is_nothing());
            (is_there || it.is_in_model()).then_some(is_there)
        };
        let answers: Vec<_> = a.at(0).atoms().iter().map(has).collect();
        unanimous(answers.into_iter()).map_or(Value::UNKNOWN, Value::from)
    }),
    Primitive("set_member", assign),
    Primitive("get_raw_member", |_, a| {
        let (holder, names) = (a.at(0), a.at(1));
        let members = |name| holder.objects().map(move |object| object.get(name));
        or_null(names.strings().flat_map(members).collect())
    }),
    Primitive("set_raw_member", |it, a| {
        let objects = a.at(0);
        let is_sure = a.at(0).objects().count() == 1;
        if let Some(name) = a.at(1).string() {
            for object in objects.objects() {
                it.store(object, CellKey::Name(name), a.at(2), is_sure);
            }
        }
        a.at(2)
    }),
    Primitive("new", |it, a| {
        let made = it.classes_of(&a.at(0)).into_iter().map(|class| {
            let object = it.new_object(class);
            for (name, value) in &a.named {
                object.put(CellKey::Name(*name), value.clone());
            }
            object
        });
        made.collect()
    }),
    Primitive("unknown_instance", |it, a| it.unknown_instance(&a.at(0))),
    Primitive("coerce", |it, a| it.coerce(a.at(0), &a.at(1))),
    Primitive("name_of", |it, a| it.name_and_span(&a.at(0)).0.map_or(Value::NULL, Value::from)),
    Primitive("module_of", |it, a| {
        let of_class = class_argument(it, &a)
            .and_then(|class| Some(class.definition.as_ref()?.module.clone()));
        let module = of_class.or_else(|| Some(unwrap_closure(&a.at(0))?.module.clone()));
        module.map_or(Value::NULL, |module| module.name.as_str().into())
    }),
    Primitive("set_location", |it, a| {
        if let Some(at) = it.name_and_span(&a.at(0)).1 {
            it.set_location(at);
        }
        a.at(0)
    }),
    Primitive("import_path", |it, a| {
        let import = |path: Sym| {
            it.import(
                0,
                &path
                    .split(['.', ':'])
                    .filter(|name| !name.is_empty())
                    .map(Sym::new)
                    .collect::<Vec<_>>(),
            )
        };
        let found: Vec<_> = a.at(0).strings().map(import).collect();
        found
            .into_iter()
            .collect::<Value>()
            .union(a.at(0).filter(|atom| !matches!(atom, Atom::Str(..))))
    }),
    Primitive("modules_assigning", |it, a| {
        let Some(name) = a.at(0).string() else { return Value::NULL };
        let all = it.modules_assigning(name);
        let modules: Vec<_> = all
            .into_iter()
            .map(|folder| Value::from(Atom::Module(it.module_at(&folder))))
            .collect();
        it.new_list(modules)
    }),
    Primitive("major_version", |it, a| pinned(it, &a, |(major, _)| Some(major))),
    Primitive("minor_version", |it, a| pinned(it, &a, |(_, minor)| minor)),
    Primitive("subclasses", |it, a| {
        let all = class_argument(it, &a).map(|class| it.subclasses(&class)).unwrap_or_default();
        it.new_list(all.iter().cloned().map(Value::from))
    }),
    Primitive("ancestors", |it, a| {
        let all: Vec<_> = class_argument(it, &a)
            .iter()
            .flat_map(RuntimeClass::ancestors)
            .map(Value::from)
            .collect();
        it.new_list(all)
    }),
    Primitive("bases", |it, a| {
        let all =
            class_argument(it, &a).and_then(|class| Some(class.definition.as_ref()?.bases.clone()));
        it.new_list(all.unwrap_or_default())
    }),
    Primitive("is_repository_class", |it, a| {
        class_argument(it, &a).is_some_and(|class| class.definition.is_some()).into()
    }),
    Primitive("is_fully_known", |it, a| {
        class_argument(it, &a)
            .is_some_and(|class| class.is_known && class.unknown_base().is_none())
            .into()
    }),
    Primitive("is_variant", |it, a| {
        class_argument(it, &a).is_some_and(|class| class.kind() == Some(ClassKind::Variant)).into()
    }),
    Primitive("class_options", |it, a| {
        match class_argument(it, &a).as_ref().and_then(|class| class.definition.as_ref()) {
            Some(defined) => defined.options.clone().into(),
            None => it.new_object(it.libraries.dict.clone()).into(),
        }
    }),
    Primitive("class_attributes", |it, a| {
        let map = it.new_object(it.libraries.dict.clone());
        let is_own_only = a.named(sym!("own")).is_some();
        let classes: Vec<_> = class_argument(it, &a)
            .iter()
            .flat_map(RuntimeClass::ancestors)
            .take(if is_own_only { 1 } else { usize::MAX })
            .collect();
        for (key, value) in classes
            .iter()
            .rev()
            .filter_map(|class| class.definition.as_ref())
            .flat_map(|defined| defined.members.cells())
        {
            map.put(key, it.force(value.if_set()));
        }
        map.into()
    }),
    Primitive("model_members", |it, a| {
        let provided = class_argument(it, &a).and_then(|class| it.model_members(&class));
        provided.unwrap_or_else(|| it.new_object(it.libraries.dict.clone())).into()
    }),
    Primitive("fields", fields),
    Primitive("parameters", parameters),
    Primitive("return_type", |it, a| {
        let declared = unwrap_closure(&a.at(0)).and_then(|closure| {
            Some(it.declared_type(&closure, closure.function.returns.as_ref()?))
        });
        declared.unwrap_or(Value::NULL)
    }),
    Primitive("is_generator", |_, a| {
        unwrap_closure(&a.at(0)).is_some_and(|closure| closure.function.is_generator).into()
    }),
    Primitive("is_function", |_, a| {
        a.at(0).any(|atom| matches!(atom, Atom::Function(_) | Atom::BoundMethod(_))).into()
    }),
    Primitive("unwrapped", |_, a| {
        unwrap_closure(&a.at(0)).map_or(Value::NULL, |inner| Atom::Function(inner).into())
    }),
    Primitive("defining_class", |_, a| {
        let class = unwrap_closure(&a.at(0)).map(|closure| closure.scope.get(sym!("__class__")));
        or_null(class.unwrap_or_default())
    }),
    Primitive("define_in_module_of", |it, a| {
        let module = class_argument(it, &a)
            .and_then(|class| Some(class.definition.as_ref()?.module.clone()));
        if let Some((module, name)) = module.zip(a.at(1).string()) {
            module.scope.put(CellKey::Name(name), a.at(2));
        }
        Value::NULL
    }),
    Primitive("wraps", |_, a| {
        for atom in a.at(0).atoms() {
            if let (Atom::Function(wrapper), Some(inner)) = (atom, unwrap_closure(&a.at(1)))
                && !Rc::ptr_eq(wrapper, &inner)
            {
                wrapper.wraps.replace(Atom::Function(inner).into());
            }
        }
        a.at(0)
    }),
    Primitive("type_origin", |it, a| or_null(it.classes_of(&a.at(0)).into_iter().collect())),
    Primitive("type_arguments", |it, a| {
        it.new_list(type_arguments_of(&strip_annotations(&a.at(0))))
    }),
    Primitive("type_annotations", |it, a| {
        let noted = a.at(0).filter(
            |atom| matches!(atom, Atom::Generic(applied) if matches!(applied.kind, GenericKind::Annotated)),
        );
        it.new_list(type_arguments_of(&noted).into_iter().skip(1))
    }),
    Primitive("is_optional", |_, a| {
        strip_annotations(&a.at(0)).any(|atom| matches!(atom, Atom::Null)).into()
    }),
    Primitive("type_parameter", |_, a| {
        a.at(0).string().map_or(Value::UNKNOWN, |name| Atom::TypeParameter(name).into())
    }),
];

/// A part of the version of a library that the application pins.
fn pinned(
    it: &Interpreter,
    arguments: &Arguments,
    part: fn((u32, Option<u32>)) -> Option<u32>,
) -> Value {
    let project = it.program.projects.get(&it.application.package);
    let name = arguments.at(0).string().map(|name| name.to_lowercase().replace('-', "_"));
    let version =
        project.zip(name).and_then(|(project, name)| project.versions.get(&name).copied());
    version.and_then(part).map_or(Value::NULL, |number| Atom::Int(number.into()).into())
}

fn class_argument(it: &Interpreter, arguments: &Arguments) -> Option<Rc<RuntimeClass>> {
    match arguments.at(0) {
        Value::One(Atom::Class(class)) => Some(class),
        other => it.classes_of(&other).into_iter().next(),
    }
}

/// The function that a value is, or that it wraps.
fn unwrap_closure(value: &Value) -> Option<Rc<Closure>> {
    value.atoms().iter().find_map(|atom| match atom {
        Atom::Function(own) => Some(unwrap_closure(&own.wraps.borrow()).unwrap_or(own.clone())),
        Atom::BoundMethod(parts) => unwrap_closure(&parts.0),
        Atom::Generic(applied) if let GenericKind::Other(head) = &applied.kind => {
            unwrap_closure(head)
        }
        _ => None,
    })
}

/// A type without its `Annotated` metadata.
fn strip_annotations(declared: &Value) -> Value {
    let one = |atom: &Atom| match atom {
        Atom::Generic(applied) if matches!(applied.kind, GenericKind::Annotated) => {
            applied.arguments.first().map(strip_annotations).unwrap_or_default()
        }
        other => other.clone().into(),
    };
    declared.atoms().iter().map(one).collect()
}

/// A template reads an entry or an attribute by the same dot, and calls what it finds.
fn template_part(it: &mut Interpreter, arguments: Arguments) -> Value {
    let (name, mut all) = (arguments.at(1), Value::Nothing);
    let word = name.string().map_or("", Sym::text);
    for atom in arguments.at(0).without_null_or_err().atoms() {
        let one = Value::from(atom.clone());
        let found = match atom {
            Atom::Object(map)
                if map.class.is_subclass_of(&it.libraries.dict)
                    && (!matches!(word, "items" | "keys" | "values")
                        || name.strings().any(|key| !map.get(key).is_nothing())) =>
            {
                all.join(&it.call_method(&one, sym!("get"), Arguments::of(vec![name.clone()])));
                continue;
            }
            _ if word == "all" => one,
            Atom::Tracked(_) => it.index(&one, &name),
            _ => get(it, Arguments::of(vec![one, name.clone()])),
        };
        let is_function =
            found.any(|atom| matches!(atom, Atom::Function(_) | Atom::BoundMethod(_)));
        all.join(
            &if is_function { it.call(&found, Arguments::default()) } else { found }.or_unknown(),
        );
    }
    all.union(Value::NULL)
}

fn get(it: &mut Interpreter, arguments: Arguments) -> Value {
    let (holder, names, default) = (arguments.at(0), arguments.at(1), arguments.at(2));
    let mut found = Value::Nothing;
    for (atom, name) in
        holder.atoms().iter().flat_map(|atom| names.strings().map(move |name| (atom, name)))
    {
        found.join(&match atom {
            // A model gets the default for an undeclared member, where other code gets an unknown
            // value.
            Atom::Object(object) if it.is_in_model() && !default.is_nothing() => {
                it.attribute(object, name).unwrap_or(default.clone())
            }
            Atom::Class(class)
                if it.is_in_model()
                    && it.find_member(class, name).is_none()
                    && it.model_members(class).is_none_or(|all| all.get(name).is_nothing()) =>
            {
                or_null(default.clone())
            }
            Atom::Module(module) if it.is_in_model() => Some(it.module_member(module, name))
                .filter(|one| !one.is_nothing())
                .unwrap_or(or_null(default.clone())),
            Atom::Null => or_null(default.clone()),
            _ => it.member(&atom.clone().into(), name),
        });
    }
    if names.any(|atom| !matches!(atom, Atom::Str(..) | Atom::Null)) {
        let row = it.call_hook(&holder, sym!("__source__"), &[]).unwrap_or_default();
        let each = it.index(&row, &Atom::EachKey.into());
        if names.any(|atom| matches!(atom, Atom::EachKey)) {
            found.join(&each);
        } else if !row.is_nothing() {
            it.report_dynamic_names(&row);
        } else if !it.is_in_model() {
            found.join(&it.members_by_guess(&holder, &names));
        }
        if it.summaries.is_making_one() && names.tracked().next().is_some() {
            it.record_budget_gap("a summarised function takes a member by a name that it is given");
        }
        found.join(&Value::UNKNOWN);
    }
    if it.is_in_model() || !found.has_unknown() || default.is_nothing() {
        return found;
    }
    // Code that gives a default expects the member to be missing, so its absence is no gap.
    let is_missing = |atom: &Atom| matches!(atom, Atom::Unknown(Some(origin)) if names.strings().any(|name| name == *origin));
    found.filter(|atom| !is_missing(atom)).union(Value::UNKNOWN).union(default)
}

fn assign(it: &mut Interpreter, arguments: Arguments) -> Value {
    let (target, names, value) = (arguments.at(0), arguments.at(1), arguments.at(2));
    let known: Vec<_> = names.strings().collect();
    // Which value goes with which name is not known.
    let value = if known.len() > 1 && value.without_null_or_err().atoms().len() > 1 {
        it.capped_copy(&value, crate::ledger::Class::Inferred)
    } else {
        value
    };
    _ = it.fork(known.len(), |it, index| {
        it.set_member(&target, known[index], value.clone());
        Ok(Value::Nothing)
    });
    if names.any(|atom| !matches!(atom, Atom::Str(..) | Atom::Null)) {
        let (records, others) = it.split_wildcard_records(&value);
        let records = records.filter(|atom| matches!(atom, Atom::Tracked(_)));
        if !records.is_nothing()
            && it.call_hook(&target, sym!("__take__"), std::slice::from_ref(&records)).is_none()
        {
            for object in target.objects() {
                it.store(object, CellKey::Base, records.clone(), false);
            }
        }
        if it.contains_tracked(&others) {
            it.report_dynamic_names(&others.union(target));
        }
    }
    Value::NULL
}

fn fields(it: &mut Interpreter, arguments: Arguments) -> Value {
    let Some(class) = class_argument(it, &arguments) else { return it.new_list([]) };
    let at = it.at;
    let mut all = Vec::new();
    for field in it.fields(&class).iter() {
        let Some(defined) = &field.owner.definition else { continue };
        let options: ObjectRef = it.new_object(it.libraries.dict.clone());
        for item in &defined.ir.fields[field.index].options {
            _ = it.with_scope(&defined.scope, &defined.module, |it| it.add_option(&options, item));
        }
        let declared = it.type_of_field(field, &class, &type_arguments_of(&arguments.at(0)));
        let default = it
            .find_member(&class, field.name)
            .filter(|_| it.frontend.has_inheritance())
            .map(|member| member.value);
        it.at = field.at;
        all.push(it.new_record([
            (sym!("name"), field.name.into()),
            (sym!("type"), declared),
            (sym!("options"), options.into()),
            (sym!("default"), default.unwrap_or(Value::NULL)),
        ]));
    }
    it.at = at;
    it.new_list(all)
}

fn parameters(it: &mut Interpreter, arguments: Arguments) -> Value {
    let Some(closure) = unwrap_closure(&arguments.at(0)) else { return it.new_list([]) };
    let is_bound = !it.frontend.binds_class_to_functions()
        && arguments.at(0).any(|atom| matches!(atom, Atom::BoundMethod(_)));
    let at = it.at;
    let mut all = Vec::new();
    for parameter in closure.function.parameters.iter().skip(usize::from(is_bound)) {
        let declared =
            parameter.declared_type.as_ref().map(|declared| it.declared_type(&closure, declared));
        let default = parameter.default.as_ref().map(|default| it.declared_type(&closure, default));
        if matches!(parameter.kind, ParameterKind::Positional | ParameterKind::KeywordOnly) {
            it.at = at;
            it.set_location(parameter.at);
            all.push(it.new_record([
                (sym!("name"), parameter.name.into()),
                (sym!("is_required"), parameter.default.is_none().into()),
                (sym!("type"), declared.unwrap_or(Value::NULL)),
                (sym!("default"), default.unwrap_or(Value::NULL)),
            ]));
        }
    }
    it.at = at;
    it.new_list(all)
}
