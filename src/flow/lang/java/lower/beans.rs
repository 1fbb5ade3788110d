//! Synthesizes the implicit members of records, of Lombok classes, and of classes generated from
//! Avro and Protobuf schemas.

use super::{call_model, string_literal};
use crate::flow::ir::{
    Binding, Class, ClassKind, Expr, Field, Function, Item, Parameter, Pattern, Span,
};
use crate::flow::lower::conventions::CONVENTIONS;
use crate::flow::sym::{Sym, sym};
use crate::flow::{Cardinality, GeneratedClass};

/// Which implicit members a class gets.
#[derive(Default)]
pub struct Bean {
    is_record: bool,
    is_generated: bool,
    has_getters: bool,
    has_setters: bool,
    has_builder: bool,
    has_to_string: bool,
    pub has_logger: bool,
    pub has_all_args_constructor: bool,
    pub has_required_args_constructor: bool,
    pub has_no_args_constructor: bool,
}

#[derive(Clone, Copy)]
pub enum Accessor {
    Getter,
    Setter,
    /// Returns a copy with a new value for the field.
    With,
    /// Returns whether the field is set, or its number of elements.
    HasOrCount,
}

/// The name of the static method that sets an instance's fields to null.
pub fn null_fields_method() -> Sym {
    sym!("__empty__")
}

pub fn init_fields_method() -> Sym {
    sym!("__initialise__")
}

pub fn empty_class(name: Sym, bases: Vec<Item>, at: Span) -> Class {
    Class {
        name,
        generics: Vec::new(),
        bases,
        fields: Vec::new(),
        body: Vec::new(),
        bindings: Vec::new(),
        decorators: Vec::new(),
        kind: ClassKind::Plain,
        at,
    }
}

pub fn assign_field(holder: Sym, name: Sym, value: Expr) -> Expr {
    Expr::assign(Pattern::Member(Expr::Name(holder), name, Span::NOWHERE), value)
}

pub fn method(name: Sym, parameters: &[Sym], body: Expr) -> Expr {
    let parameters = parameters.iter().map(|&name| Parameter::named(name, Span::NOWHERE)).collect();
    Expr::assign(
        Pattern::Overload(name),
        Expr::Function(Function::closure(parameters, body, Span::NOWHERE).into()),
    )
}

/// What a constructor does before its own statements.
pub fn constructor_prologue(this: Sym, arguments: Vec<Item>, at: Span) -> Vec<Expr> {
    let parent =
        call_model(sym!("super"), [], Span::NOWHERE).member(sym!("__init__"), Span::NOWHERE);
    let own = |name| {
        Expr::call(
            Expr::Name(sym!("__class__")).member(name, Span::NOWHERE),
            vec![Item::Positional(Expr::Name(this))],
            Span::NOWHERE,
        )
    };
    vec![Expr::call(parent, arguments, at), own(null_fields_method()), own(init_fields_method())]
}

impl Bean {
    /// `annotations` are the names of the class's annotations.
    pub fn from_annotations(annotations: &[String], is_record: bool) -> Self {
        let known = &CONVENTIONS.java;
        let has =
            |names: &[String]| annotations.iter().any(|annotation| names.contains(annotation));
        Self {
            is_record,
            is_generated: false,
            has_getters: has(&known.getters),
            has_setters: has(&known.setters),
            has_builder: has(&known.builder),
            has_to_string: is_record || has(&known.to_string),
            has_logger: has(&known.logger),
            has_all_args_constructor: is_record || has(&known.all_args_constructor),
            has_required_args_constructor: has(&known.required_args_constructor)
                || has(&known.implicit_constructor) && !has(&known.explicit_constructor),
            has_no_args_constructor: has(&known.no_args_constructor),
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
            (self.has_getters, "get", "", Getter),
            (self.has_getters && !self.is_generated, "is", "", Getter),
            (self.is_generated, "get", "List", Getter),
            (self.is_generated, "get", "Map", Getter),
            (self.is_generated, "get", "Count", HasOrCount),
            (self.is_generated, "has", "", HasOrCount),
            (self.has_setters, "set", "", Setter),
            (self.has_getters && !self.is_generated, "with", "", With),
        ];
        let name = self.capitalised(field);
        let named = all
            .into_iter()
            .filter(|(has, ..)| *has)
            .map(|(_, start, end, does)| (Sym::new(&format!("{start}{name}{end}")), does));
        named.chain(self.is_record.then(|| (Sym::new(field), Getter))).collect()
    }

    /// Adds the implicit members that the class does not define itself.
    pub fn add_members(&self, class: &mut Class, required: &[Sym]) {
        let this = sym!("this");
        let value = sym!("value");
        let name_of = |member: &Expr| {
            if let Expr::Assign(to, _) = member
                && let Pattern::Overload(name) = **to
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
                let held = Expr::Name(this).member(field, Span::NOWHERE);
                class.body.push(match does {
                    Accessor::Getter => method(name, &[this], held),
                    Accessor::HasOrCount => {
                        method(name, &[this], call_model(sym!("__test__"), [held], Span::NOWHERE))
                    }
                    Accessor::Setter => method(
                        name,
                        &[this, value],
                        Expr::Block(vec![
                            assign_field(this, field, Expr::Name(value)),
                            Expr::Name(this),
                        ]),
                    ),
                    Accessor::With => method(
                        name,
                        &[this, value],
                        call_model(
                            sym!("__replaced__"),
                            [Expr::Name(this), string_literal(&field), Expr::Name(value)],
                            Span::NOWHERE,
                        ),
                    ),
                });
            }
        }
        let mut lists: Vec<_> = [
            (self.has_all_args_constructor, &all[..]),
            (self.has_required_args_constructor, required),
            (self.has_no_args_constructor, &[]),
        ]
        .into_iter()
        .filter_map(|(has, list)| has.then_some(list))
        .collect();
        lists.dedup_by_key(|list| list.len());
        for list in lists {
            let mut body = constructor_prologue(this, Vec::new(), Span::NOWHERE);
            body.extend(list.iter().map(|&name| assign_field(this, name, Expr::Name(name))));
            class.body.push(method(sym!("__init__"), &[&[this], list].concat(), Expr::Block(body)));
        }
        if self.has_to_string && !own.contains(&sym!("toString")) {
            class.body.push(method(
                sym!("toString"),
                &[this],
                call_model(sym!("__printed__"), [Expr::Name(this)], Span::NOWHERE),
            ));
        }
        if self.has_logger {
            class.body.push(Expr::assign(
                Pattern::Name(sym!("log")),
                call_model(sym!("__logger__"), [], Span::NOWHERE).lazy(),
            ));
        }
        if self.has_builder && !own.contains(&sym!("builder")) {
            self.add_builder(class, &all);
        }
    }

    fn add_builder(&self, class: &mut Class, fields: &[Sym]) {
        let original = sym!("original");
        let own = || Expr::Name(sym!("__class__"));
        let builder = |from: Expr| call_model(sym!("__builder__"), [own(), from], Span::NOWHERE);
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
                .map(|name| Item::Keyed(string_literal(&name), string_literal(field)))
        });
        class.bases.push(Item::Named(sym!("built"), Expr::Map(names.collect())));
    }
}

pub fn lower_generated_class(record: &GeneratedClass) -> Expr {
    let name = record.class.rsplit('.').next().unwrap_or_default();
    let bases = vec![
        Item::Positional(Expr::Name(sym!("__Generated__"))),
        Item::Named(sym!("schema"), string_literal(&record.schema)),
    ];
    let mut class = empty_class(Sym::new(name), bases, Span::NOWHERE);
    for field in &record.fields {
        let inner = field.class.as_ref().map_or(Expr::Unknown, |class| {
            Expr::Module(0, class.split('.').map(Sym::new).collect())
        });
        let declared = match field.cardinality {
            Cardinality::One => inner,
            Cardinality::List => Expr::Generic(Box::new(Expr::Name(sym!("__List__"))), vec![inner]),
            Cardinality::Map => Expr::Unknown,
        };
        class.fields.push(Field {
            name: Sym::new(&field.name),
            declared_type: declared,
            options: Vec::new(),
            at: Span::NOWHERE,
        });
    }
    let nulls = class
        .fields
        .iter()
        .map(|field| assign_field(sym!("this"), field.name, Expr::Null))
        .collect();
    for (name, body) in [(null_fields_method(), nulls), (init_fields_method(), Vec::new())] {
        class.bindings.push((name, Binding::Static));
        class.body.push(method(name, &[sym!("this")], Expr::Block(body)));
    }
    let bean = Bean {
        is_generated: true,
        has_getters: true,
        has_setters: true,
        has_builder: true,
        has_to_string: true,
        has_all_args_constructor: true,
        has_no_args_constructor: true,
        ..Bean::default()
    };
    bean.add_members(&mut class, &[]);
    Expr::Class(class.into())
}
