//! Synthesizes the implicit members of records, of Lombok classes, and of classes generated from
//! Avro and Protobuf schemas.

use super::{model, word};
use crate::flow::ir::{At, Binding, Class, Expr, Field, Function, Item, Parameter, Pattern, Sort};
use crate::flow::lower::conventions::CONVENTIONS;
use crate::flow::sym::{Sym, sym};
use crate::flow::{Holding, Record};

/// Which implicit members a class gets.
#[derive(Default)]
pub struct Bean {
    is_record: bool,
    is_generated: bool,
    gets: bool,
    sets: bool,
    builds: bool,
    prints: bool,
    pub logs: bool,
    pub takes_all: bool,
    pub takes_required: bool,
    pub takes_none: bool,
}

#[derive(Clone, Copy)]
pub enum Accessor {
    Gets,
    Sets,
    /// Returns a copy with a new value for the field.
    Replaces,
    /// Returns whether the field is set, or its number of elements.
    Tests,
}

/// The name of the static method that sets an instance's fields to null.
pub fn emptying() -> Sym {
    sym!("__empty__")
}

pub fn initialising() -> Sym {
    sym!("__initialise__")
}

pub fn class(name: Sym, bases: Vec<Item>, at: At) -> Class {
    Class {
        name,
        generics: Vec::new(),
        bases,
        fields: Vec::new(),
        body: Vec::new(),
        bindings: Vec::new(),
        decorators: Vec::new(),
        sort: Sort::Plain,
        at,
    }
}

pub fn set(holder: Sym, name: Sym, value: Expr) -> Expr {
    Expr::assign(Pattern::Member(Expr::Name(holder), name, At::NOWHERE), value)
}

pub fn method(name: Sym, parameters: &[Sym], body: Expr) -> Expr {
    let parameters = parameters.iter().map(|&name| Parameter::named(name, At::NOWHERE)).collect();
    Expr::assign(
        Pattern::Also(name),
        Expr::Function(Function::closure(parameters, body, At::NOWHERE).into()),
    )
}

/// What a constructor does before its own statements.
pub fn constructing(this: Sym, arguments: Vec<Item>, at: At) -> Vec<Expr> {
    let parent = model(sym!("super"), [], At::NOWHERE).member(sym!("__init__"), At::NOWHERE);
    let own = |name| {
        Expr::call(
            Expr::Name(sym!("__class__")).member(name, At::NOWHERE),
            vec![Item::Plain(Expr::Name(this))],
            At::NOWHERE,
        )
    };
    vec![Expr::call(parent, arguments, at), own(emptying()), own(initialising())]
}

impl Bean {
    /// `annotations` are the names of the class's annotations.
    pub fn of(annotations: &[String], is_record: bool) -> Self {
        let known = &CONVENTIONS.java;
        let has =
            |names: &[String]| annotations.iter().any(|annotation| names.contains(annotation));
        Self {
            is_record,
            is_generated: false,
            gets: has(&known.getters),
            sets: has(&known.setters),
            builds: has(&known.builder),
            prints: is_record || has(&known.to_string),
            logs: has(&known.logger),
            takes_all: is_record || has(&known.all_args_constructor),
            takes_required: has(&known.required_args_constructor)
                || has(&known.implicit_constructor) && !has(&known.explicit_constructor),
            takes_none: has(&known.no_args_constructor),
        }
    }

    /// Generators make `customer_id` into `CustomerId`, and leave the capitals that are there.
    fn capitalised(&self, name: &str) -> String {
        let first = |word: &str| {
            word.chars()
                .take(1)
                .flat_map(char::to_uppercase)
                .chain(word.chars().skip(1))
                .collect::<String>()
        };
        if self.is_generated { name.split('_').map(first).collect() } else { first(name) }
    }

    pub fn accessors(&self, field: &str) -> Vec<(Sym, Accessor)> {
        use Accessor::*;
        let all = [
            (self.gets, "get", "", Gets),
            (self.gets && !self.is_generated, "is", "", Gets),
            (self.is_generated, "get", "List", Gets),
            (self.is_generated, "get", "Map", Gets),
            (self.is_generated, "get", "Count", Tests),
            (self.is_generated, "has", "", Tests),
            (self.sets, "set", "", Sets),
            (self.gets && !self.is_generated, "with", "", Replaces),
        ];
        let name = self.capitalised(field);
        let named = all
            .into_iter()
            .filter(|(has, ..)| *has)
            .map(|(_, start, end, does)| (Sym::new(&format!("{start}{name}{end}")), does));
        named.chain(self.is_record.then(|| (Sym::new(field), Gets))).collect()
    }

    /// Adds the implicit members that the class does not define itself.
    pub fn add_members(&self, class: &mut Class, required: &[Sym]) {
        let this = sym!("this");
        let value = sym!("value");
        let name_of = |member: &Expr| {
            if let Expr::Assign(to, _) = member
                && let Pattern::Also(name) = **to
            {
                Some(name)
            } else {
                None
            }
        };
        let (own, all): (Vec<_>, Vec<_>) = (
            class.body.iter().filter_map(name_of).collect(),
            class.fields.iter().map(|field| field.name).collect(),
        );
        // `getA` of `a` comes before `getA` + `List` of another field.
        let is_plain_getter = |name: Sym, field: Sym| {
            all.iter()
                .any(|other| *other != field && *name == *format!("get{}", self.capitalised(other)))
        };
        for &field in &all {
            for (name, does) in self
                .accessors(&field)
                .into_iter()
                .filter(|(name, _)| !own.contains(name) && !is_plain_getter(*name, field))
            {
                let held = Expr::Name(this).member(field, At::NOWHERE);
                class.body.push(match does {
                    Accessor::Gets => method(name, &[this], held),
                    Accessor::Tests => {
                        method(name, &[this], model(sym!("__test__"), [held], At::NOWHERE))
                    }
                    Accessor::Sets => method(
                        name,
                        &[this, value],
                        Expr::Block(vec![set(this, field, Expr::Name(value)), Expr::Name(this)]),
                    ),
                    Accessor::Replaces => method(
                        name,
                        &[this, value],
                        model(
                            sym!("__replaced__"),
                            [Expr::Name(this), word(&field), Expr::Name(value)],
                            At::NOWHERE,
                        ),
                    ),
                });
            }
        }
        let mut lists: Vec<_> =
            [(self.takes_all, &all[..]), (self.takes_required, required), (self.takes_none, &[])]
                .into_iter()
                .filter_map(|(has, list)| has.then_some(list))
                .collect();
        lists.dedup_by_key(|list| list.len());
        for list in lists {
            let mut body = constructing(this, Vec::new(), At::NOWHERE);
            body.extend(list.iter().map(|&name| set(this, name, Expr::Name(name))));
            class.body.push(method(sym!("__init__"), &[&[this], list].concat(), Expr::Block(body)));
        }
        if self.prints && !own.contains(&sym!("toString")) {
            class.body.push(method(
                sym!("toString"),
                &[this],
                model(sym!("__printed__"), [Expr::Name(this)], At::NOWHERE),
            ));
        }
        if self.logs {
            class.body.push(Expr::assign(
                Pattern::Name(sym!("log")),
                model(sym!("__logger__"), [], At::NOWHERE).lazy(),
            ));
        }
        if self.builds && !own.contains(&sym!("builder")) {
            self.add_builder(class, &all);
        }
    }

    fn add_builder(&self, class: &mut Class, fields: &[Sym]) {
        let original = sym!("original");
        let own = || Expr::Name(sym!("__class__"));
        let builder = |from: Expr| model(sym!("__builder__"), [own(), from], At::NOWHERE);
        for name in [sym!("builder"), sym!("newBuilder")] {
            class.bindings.push((name, Binding::Static));
            class.body.extend([
                method(name, &[], builder(Expr::Null)),
                method(name, &[original], builder(Expr::Name(original))),
            ]);
        }
        class.body.push(method(sym!("toBuilder"), &[original], builder(Expr::Name(original))));
        // Maps the suffix of each builder method to its field.
        let names = fields.iter().flat_map(|field| {
            [field.to_string(), self.capitalised(field)]
                .map(|name| Item::Keyed(word(&name), word(field)))
        });
        class.bases.push(Item::Named(sym!("built"), Expr::Map(names.collect())));
    }
}

pub fn generated(record: &Record) -> Expr {
    let name = record.class.rsplit('.').next().unwrap_or_default();
    let bases = vec![
        Item::Plain(Expr::Name(sym!("__Generated__"))),
        Item::Named(sym!("schema"), word(&record.schema)),
    ];
    let mut class = class(Sym::new(name), bases, At::NOWHERE);
    for field in &record.fields {
        let inner = field.class.as_ref().map_or(Expr::Unknown, |class| {
            Expr::Module(0, class.split('.').map(Sym::new).collect())
        });
        let declared = match field.holding {
            Holding::One => inner,
            Holding::List => Expr::Applied(Box::new(Expr::Name(sym!("__List__"))), vec![inner]),
            Holding::Map => Expr::Unknown,
        };
        class.fields.push(Field {
            name: Sym::new(&field.name),
            declared,
            options: Vec::new(),
            at: At::NOWHERE,
        });
    }
    let nulls =
        class.fields.iter().map(|field| set(sym!("this"), field.name, Expr::Null)).collect();
    for (name, body) in [(emptying(), nulls), (initialising(), Vec::new())] {
        class.bindings.push((name, Binding::Static));
        class.body.push(method(name, &[sym!("this")], Expr::Block(body)));
    }
    let bean = Bean {
        is_generated: true,
        gets: true,
        sets: true,
        builds: true,
        prints: true,
        takes_all: true,
        takes_none: true,
        ..Bean::default()
    };
    bean.add_members(&mut class, &[]);
    Expr::Class(class.into())
}
