//! Primitives for reflection on classes, functions and types.

use std::rc::Rc;

use super::Primitive;
use super::data::or_null;
use crate::flow::ir::{Sort, Takes};
use crate::flow::machine::Machine;
use crate::flow::machine::arguments::Arguments;
use crate::flow::machine::bind::agreed;
use crate::flow::machine::class::Class;
use crate::flow::machine::heap::{Key, Obj};
use crate::flow::machine::types::arguments_of;
use crate::flow::machine::value::{Atom, Closure, Form, Value};
use crate::flow::sym::{Sym, sym};

pub const ALL: &[Primitive] = &[
    Primitive("class_of", |it, a| it.types_of(&a.at(0))),
    Primitive("is_instance", |it, a| {
        let answers: Vec<_> =
            a.at(0).atoms().iter().map(|atom| it.is_instance(atom, &a.at(1))).collect();
        agreed(answers.into_iter()).map_or(Value::UNKNOWN, Value::from)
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
        it.classes_of(&a.at(0)).iter().any(|class| bases.iter().any(|base| class.is(base))).into()
    }),
    Primitive("get_member", get),
    Primitive("has_member", |it, a| {
        let Some(name) = a.at(1).string() else { return Value::UNKNOWN };
        let has = |atom: &Atom| {
            let class =
                if let Atom::Class(class) = atom { class.clone() } else { it.class_of(atom) };
            let is_own = matches!(atom, Atom::Object(object) if !object.get(name).is_nothing());
            let is_there = is_own
                || it.find(&class, name).is_some()
                || it.provided(&class).is_some_and(|all| !all.get(name).is_nothing());
            (is_there || it.is_in_model()).then_some(is_there)
        };
        let answers: Vec<_> = a.at(0).atoms().iter().map(has).collect();
        agreed(answers.into_iter()).map_or(Value::UNKNOWN, Value::from)
    }),
    Primitive("set_member", assign),
    Primitive("get_raw_member", |_, a| {
        or_null(
            a.at(1)
                .strings()
                .flat_map(|name| {
                    a.at(0).objects().map(|object| object.get(name)).collect::<Vec<_>>()
                })
                .collect(),
        )
    }),
    Primitive("set_raw_member", |it, a| {
        let objects = a.at(0);
        let is_sure = a.at(0).objects().count() == 1;
        if let Some(name) = a.at(1).string() {
            for object in objects.objects() {
                it.store(object, Key::Name(name), a.at(2), is_sure);
            }
        }
        a.at(2)
    }),
    Primitive("new", |it, a| {
        let made = it.classes_of(&a.at(0)).into_iter().map(|class| {
            let object = it.new_object(class);
            for (name, value) in &a.named {
                object.put(Key::Name(*name), value.clone());
            }
            object
        });
        made.collect::<Vec<_>>().into_iter().collect()
    }),
    Primitive("unknown_instance", |it, a| it.blank(&a.at(0))),
    Primitive("coerce", |it, a| it.conform(a.at(0), &a.at(1))),
    Primitive("name_of", |it, a| it.name_of(&a.at(0)).0.map_or(Value::NULL, Value::from)),
    Primitive("module_of", |it, a| {
        let of_class = class(it, &a).and_then(|class| Some(class.defined.as_ref()?.module.clone()));
        let module = of_class.or_else(|| Some(closure(&a.at(0))?.module.clone()));
        module.map_or(Value::NULL, |module| module.name.as_str().into())
    }),
    Primitive("set_location", |it, a| {
        if let Some(at) = it.name_of(&a.at(0)).1 {
            it.cite(at);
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
        found.into_iter().collect::<Value>().or(a.at(0).only(|atom| !matches!(atom, Atom::Str(..))))
    }),
    Primitive("modules_assigning", |it, a| {
        let Some(name) = a.at(0).string() else { return Value::NULL };
        let all = crate::flow::machine::modules::Modules::setting(&it.program, name);
        let modules: Vec<_> = all
            .into_iter()
            .map(|folder| Value::from(Atom::Module(it.module_at(&folder))))
            .collect();
        it.list(modules)
    }),
    Primitive("subclasses", |it, a| {
        let all = class(it, &a).map(|class| it.heirs(&class)).unwrap_or_default();
        it.list(all.iter().cloned().map(Value::from))
    }),
    Primitive("ancestors", |it, a| {
        let all: Vec<_> = class(it, &a).iter().flat_map(Class::lineage).map(Value::from).collect();
        it.list(all)
    }),
    Primitive("bases", |it, a| {
        let all = class(it, &a).and_then(|class| Some(class.defined.as_ref()?.bases.clone()));
        it.list(all.unwrap_or_default())
    }),
    Primitive("is_repository_class", |it, a| {
        class(it, &a).is_some_and(|class| class.defined.is_some()).into()
    }),
    Primitive("is_fully_known", |it, a| {
        class(it, &a).is_some_and(|class| class.is_known && class.unknown_base().is_none()).into()
    }),
    Primitive("is_variant", |it, a| {
        class(it, &a).is_some_and(|class| class.sort() == Some(Sort::Variant)).into()
    }),
    Primitive("class_options", |it, a| {
        match class(it, &a).as_ref().and_then(|class| class.defined.as_ref()) {
            Some(defined) => defined.options.clone().into(),
            None => it.new_object(it.libraries.dict.clone()).into(),
        }
    }),
    Primitive("class_attributes", |it, a| {
        let map = it.new_object(it.libraries.dict.clone());
        let is_own_only = a.named(sym!("own")).is_some();
        let classes: Vec<_> = class(it, &a)
            .iter()
            .flat_map(Class::lineage)
            .take(if is_own_only { 1 } else { usize::MAX })
            .collect();
        for (key, value) in classes
            .iter()
            .rev()
            .filter_map(|class| class.defined.as_ref())
            .flat_map(|defined| defined.members.cells())
        {
            map.put(key, it.force(value.held()));
        }
        map.into()
    }),
    Primitive("model_members", |it, a| {
        let provided = class(it, &a).and_then(|class| it.provided(&class));
        provided.unwrap_or_else(|| it.new_object(it.libraries.dict.clone())).into()
    }),
    Primitive("fields", fields),
    Primitive("parameters", parameters),
    Primitive("return_type", |it, a| {
        let declared = closure(&a.at(0))
            .and_then(|closure| Some(it.declared(&closure, closure.function.returns.as_ref()?)));
        declared.unwrap_or(Value::NULL)
    }),
    Primitive("is_generator", |_, a| {
        closure(&a.at(0)).is_some_and(|closure| closure.function.yields).into()
    }),
    Primitive("is_function", |_, a| {
        a.at(0).has(|atom| matches!(atom, Atom::Function(_) | Atom::Bound(_))).into()
    }),
    Primitive("unwrapped", |_, a| {
        closure(&a.at(0)).map_or(Value::NULL, |inner| Atom::Function(inner).into())
    }),
    Primitive("define_in_module_of", |it, a| {
        let module = class(it, &a).and_then(|class| Some(class.defined.as_ref()?.module.clone()));
        if let Some((module, name)) = module.zip(a.at(1).string()) {
            module.scope.put(Key::Name(name), a.at(2));
        }
        Value::NULL
    }),
    Primitive("wraps", |_, a| {
        for atom in a.at(0).atoms() {
            if let (Atom::Function(wrapper), Some(inner)) = (atom, closure(&a.at(1)))
                && !Rc::ptr_eq(wrapper, &inner)
            {
                wrapper.wraps.replace(Atom::Function(inner).into());
            }
        }
        a.at(0)
    }),
    Primitive("type_origin", |it, a| or_null(it.classes_of(&a.at(0)).into_iter().collect())),
    Primitive("type_arguments", |it, a| it.list(arguments_of(&bare(&a.at(0))))),
    Primitive("type_annotations", |it, a| {
        let noted = a.at(0).only(
            |atom| matches!(atom, Atom::Applied(applied) if matches!(applied.form, Form::Noted)),
        );
        it.list(arguments_of(&noted).into_iter().skip(1))
    }),
    Primitive("is_optional", |_, a| bare(&a.at(0)).has(|atom| matches!(atom, Atom::Null)).into()),
    Primitive("type_parameter", |_, a| {
        a.at(0).string().map_or(Value::UNKNOWN, |name| Atom::TypeParameter(name).into())
    }),
];

fn class(it: &Machine, arguments: &Arguments) -> Option<Rc<Class>> {
    it.classes_of(&arguments.at(0)).into_iter().next()
}

/// The function that a value is, or that it wraps.
fn closure(value: &Value) -> Option<Rc<Closure>> {
    value.atoms().iter().find_map(|atom| match atom {
        Atom::Function(own) => Some(closure(&own.wraps.borrow()).unwrap_or(own.clone())),
        Atom::Bound(parts) => closure(&parts.0),
        Atom::Applied(applied) if let Form::Of(head) = &applied.form => closure(head),
        _ => None,
    })
}

/// A type without its `Annotated` metadata.
fn bare(declared: &Value) -> Value {
    let one = |atom: &Atom| match atom {
        Atom::Applied(applied) if matches!(applied.form, Form::Noted) => {
            applied.arguments.first().map(bare).unwrap_or_default()
        }
        other => other.clone().into(),
    };
    declared.atoms().iter().map(one).collect()
}

fn get(it: &mut Machine, arguments: Arguments) -> Value {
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
                    && it.find(class, name).is_none()
                    && it.provided(class).is_none_or(|all| all.get(name).is_nothing()) =>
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
    if names.has(|atom| !matches!(atom, Atom::Str(..) | Atom::Null)) {
        let row = it.hook(&holder, sym!("__source__"), Vec::new()).unwrap_or_default();
        let each = it.index(&row, &Atom::EachKey.into());
        if names.has(|atom| matches!(atom, Atom::EachKey)) {
            found.join(&each);
        } else if !row.is_nothing() {
            it.unplaced(&row);
        }
        found.join(&Value::UNKNOWN);
    }
    if !it.is_in_model() && found.has_unknown() { found.or(default) } else { found }
}

fn assign(it: &mut Machine, arguments: Arguments) -> Value {
    let (target, names, value) = (arguments.at(0), arguments.at(1), arguments.at(2));
    let known: Vec<_> = names.strings().collect();
    // Which value goes with which name is not known.
    let value = if known.len() > 1 && value.present().atoms().len() > 1 {
        it.weakened(&value, crate::ledger::Class::Inferred)
    } else {
        value
    };
    _ = it.either(known.len(), |it, index| {
        it.set_member(&target, known[index], value.clone());
        Ok(Value::Nothing)
    });
    if names.has(|atom| !matches!(atom, Atom::Str(..) | Atom::Null)) {
        let (records, others) = it.records_of(&value);
        let records = records.only(|atom| matches!(atom, Atom::Trace(_)));
        if !records.is_nothing()
            && it.hook(&target, sym!("__take__"), vec![records.clone()]).is_none()
        {
            for object in target.objects() {
                it.store(object, Key::Base, records.clone(), false);
            }
        }
        if it.holds_traces(&others) {
            it.unplaced(&others.or(target));
        }
    }
    Value::NULL
}

fn fields(it: &mut Machine, arguments: Arguments) -> Value {
    let Some(class) = class(it, &arguments) else { return it.list([]) };
    let at = it.at;
    let mut all = Vec::new();
    for field in it.fields(&class).iter() {
        let Some(defined) = &field.owner.defined else { continue };
        let options: Obj = it.new_object(it.libraries.dict.clone());
        for item in &defined.ir.fields[field.index].options {
            _ = it.within(&defined.scope, &defined.module, |it| it.add_option(&options, item));
        }
        let declared = it.type_of_field(field, &class, &arguments_of(&arguments.at(0)));
        let default =
            it.find(&class, field.name).filter(|_| !it.rules.has_traits).map(|member| member.value);
        it.at = field.at;
        all.push(it.new_record([
            (sym!("name"), field.name.into()),
            (sym!("type"), declared),
            (sym!("options"), options.into()),
            (sym!("default"), default.unwrap_or(Value::NULL)),
        ]));
    }
    it.at = at;
    it.list(all)
}

fn parameters(it: &mut Machine, arguments: Arguments) -> Value {
    let Some(closure) = closure(&arguments.at(0)) else { return it.list([]) };
    let is_bound =
        !it.rules.has_traits && arguments.at(0).has(|atom| matches!(atom, Atom::Bound(_)));
    let at = it.at;
    let mut all = Vec::new();
    for parameter in closure.function.parameters.iter().skip(usize::from(is_bound)) {
        let declared = parameter.declared.as_ref().map(|declared| it.declared(&closure, declared));
        let default = parameter.default.as_ref().map(|default| it.declared(&closure, default));
        if matches!(parameter.takes, Takes::One | Takes::Named) {
            it.at = at;
            it.cite(parameter.at);
            all.push(it.new_record([
                (sym!("name"), parameter.name.into()),
                (sym!("type"), declared.unwrap_or(Value::NULL)),
                (sym!("default"), default.unwrap_or(Value::NULL)),
            ]));
        }
    }
    it.at = at;
    it.list(all)
}
