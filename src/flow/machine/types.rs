//! Declared types: generics, coercion, and symbolic instances for unknown values.

use std::rc::Rc;

use super::Machine;
use super::arguments::Arguments;
use super::class::{Class, Field};
use super::heap::{Key, Obj};
use super::value::{Applied, Atom, Closure, Form, Value};
use crate::flow::ir::{Expr, Sort};
use crate::flow::sym::{Sym, sym};
use crate::limits;

impl Machine {
    /// Applies type arguments to a generic type. A transparent wrapper becomes its first argument.
    pub(super) fn apply(&mut self, head: &Value, arguments: Vec<Value>) -> Value {
        let applied = |form| {
            Value::from(Atom::Applied(Rc::new(Applied { form, arguments: arguments.clone() })))
        };
        let first = || arguments.first().cloned().unwrap_or(Value::UNKNOWN);
        let one = |atom: &Atom| match atom {
            Atom::Class(class) if class.defined.is_none() => {
                let anywhere = format!("*.{}", class.last_name());
                let is = |list| {
                    self.models.lists(list, &class.name) || self.models.lists(list, &anywhere)
                };
                if is("wrapper-types") {
                    first()
                } else if is("optional-types") {
                    first().or(Value::NULL)
                } else if is("union-types") {
                    arguments.iter().cloned().collect()
                } else if is("list-types") {
                    applied(Form::List)
                } else if is("map-types") {
                    applied(Form::Map)
                } else if is("tuple-types") {
                    applied(Form::Tuple)
                } else if is("noted-types") {
                    applied(Form::Noted)
                } else {
                    applied(Form::Of(atom.clone().into()))
                }
            }
            // An alias with parameters.
            Atom::Function(closure)
                if !closure.function.at.is_real() && closure.called.is_none() =>
            {
                self.invoke(closure, None, Arguments::of(arguments.clone()))
            }
            Atom::Class(_) | Atom::Function(_) | Atom::Bound(_) => {
                applied(Form::Of(atom.clone().into()))
            }
            Atom::Module(_) => Value::Nothing,
            other => other.clone().into(),
        };
        head.atoms().iter().map(one).collect()
    }

    fn evaluated_once(
        &mut self,
        expr: &Expr,
        scope: &Obj,
        module: &Rc<super::modules::Module>,
    ) -> Value {
        let key = std::ptr::from_ref(expr) as usize;
        if let Some(known) = self.entries.types.get(&key) {
            return known.clone();
        }
        let value =
            self.lastingly(|it| it.within(scope, module, |it| it.eval(expr))).unwrap_or_default();
        if !self.modules.is_loading() {
            self.entries.types.insert(key, value.clone());
        }
        value
    }

    /// Evaluates a type in a function's signature.
    pub(super) fn declared(&mut self, closure: &Closure, declared: &Expr) -> Value {
        self.evaluated_once(declared, &closure.scope, &closure.module)
    }

    /// The type of a field, after substituting the type arguments of `class`.
    pub(super) fn type_of_field(
        &mut self,
        field: &Field,
        class: &Rc<Class>,
        arguments: &[Value],
    ) -> Value {
        let Some(defined) = &field.owner.defined else { return Value::UNKNOWN };
        let declared = self.evaluated_once(
            &defined.ir.fields[field.index].declared,
            &defined.scope,
            &defined.module,
        );
        if !is_generic(&declared) {
            return declared;
        }
        let given = self.type_arguments(class, arguments, &field.owner, 0);
        substitute(&declared, &given)
    }

    /// The values of `owner`'s type parameters in `class`, which is `owner` or a subclass.
    pub(super) fn type_arguments(
        &self,
        class: &Rc<Class>,
        arguments: &[Value],
        owner: &Rc<Class>,
        depth: usize,
    ) -> Vec<(Sym, Value)> {
        let Some(defined) = class.defined.as_ref().filter(|_| depth < 16) else {
            return Vec::new();
        };
        let mut names = defined.ir.generics.clone();
        for base in &defined.bases {
            parameters_in(base, &mut names);
        }
        let given: Vec<_> = names.into_iter().zip(arguments.iter().cloned()).collect();
        if Rc::ptr_eq(class, owner) {
            return given;
        }
        let through = defined.bases.iter().find_map(|base| {
            let parent = self.classes_of(base).into_iter().find(|parent| parent.is(owner))?;
            Some(self.type_arguments(
                &parent,
                &arguments_of(&substitute(base, &given)),
                owner,
                depth + 1,
            ))
        });
        through.unwrap_or_default()
    }

    pub(super) fn field_type(&mut self, object: &Obj, name: Sym) -> Option<Value> {
        object.class.defined.as_ref()?;
        let fields = self.fields(&object.class);
        let field = fields.iter().find(|field| field.name == name)?;
        Some(self.type_of_field(field, &object.class, &arguments_of(&object.get(sym!("__type__")))))
    }

    pub(super) fn as_field(&mut self, object: &Obj, name: Sym, value: Value) -> Value {
        let declared =
            self.may_change_type(&value).then(|| self.field_type(object, name)).flatten();
        declared.map_or(value.clone(), |declared| self.conform(value, &declared))
    }

    pub(super) fn may_change_type(&self, value: &Value) -> bool {
        value.has(|atom| match atom {
            Atom::Unknown(_) => true,
            Atom::Object(_) | Atom::Trace(_) => self.rules.is_typed(),
            _ => false,
        })
    }

    /// Converts a value to a declared type.
    pub(super) fn conform(&mut self, value: Value, declared: &Value) -> Value {
        if let Some(maker) = declared.objects().next().filter(|_| self.rules.has_traits) {
            return self
                .hook(&maker.clone().into(), sym!("__convert__"), vec![value.clone()])
                .unwrap_or(value);
        }
        let declared = self
            .seen_through(declared)
            .only(|atom| matches!(atom, Atom::Class(_) | Atom::Applied(_)));
        if declared.is_nothing() || self.depth > crate::limits::NESTING * 40 || !self.spend(1) {
            return value;
        }
        self.depth += 1;
        let value = if self.rules.has_beans { self.read_into(&value, &declared) } else { value };
        let is_untyped = |atom: &Atom| {
            matches!(atom, Atom::Unknown(_))
                || self.rules.has_traits && matches!(atom, Atom::Trace(_))
        };
        let untyped = value.only(is_untyped);
        let rest = value.only(|atom| !is_untyped(atom));
        let mut made = Value::Nothing;
        for atom in rest.atoms() {
            match atom {
                Atom::Object(object) if self.rules.has_traits => {
                    made.join(&self.convert(object, &declared))
                }
                other => made.add(other),
            }
        }
        if untyped.traces().next().is_some()
            || !untyped.is_nothing() && made.objects().next().is_none()
        {
            made.join(&self.stand_in(&declared, &untyped));
        }
        self.depth -= 1;
        made
    }

    /// Strips wrappers that only say where a value comes from, such as `Json<T>`.
    pub(super) fn seen_through(&self, declared: &Value) -> Value {
        let is_wrapper = |head: &Value| {
            head.has(|atom| matches!(atom, Atom::Class(class) if class.defined.is_none() && self.models.lists("see-through-types", &class.name)))
        };
        let one = |atom: &Atom| match atom {
            Atom::Applied(applied) if matches!(&applied.form, Form::Of(head) if is_wrapper(head)) => {
                applied.arguments.first().map(|inner| self.seen_through(inner)).unwrap_or_default()
            }
            other => other.clone().into(),
        };
        declared.atoms().iter().map(one).collect()
    }

    /// An instance of the type, with unknown contents.
    pub(super) fn blank(&mut self, declared: &Value) -> Value {
        self.stand_in(&self.seen_through(declared), &Value::UNKNOWN).or_unknown()
    }

    /// A value of the declared type whose members are read from `base`.
    pub(super) fn stand_in(&mut self, declared: &Value, base: &Value) -> Value {
        let mut made = Value::Nothing;
        for atom in declared.atoms() {
            let whole = Value::from(atom.clone());
            let arguments = arguments_of(&whole);
            let first = arguments.first().cloned().unwrap_or_default();
            made.join(&match atom {
                Atom::Applied(applied) if matches!(applied.form, Form::Noted) => {
                    self.conform(base.clone(), &first)
                }
                Atom::Applied(applied) if matches!(applied.form, Form::List) => {
                    let element = self.conform(base.clone(), &first);
                    self.many(element)
                }
                Atom::Applied(applied) if matches!(applied.form, Form::Tuple) => {
                    let nth = |(one, index)| {
                        let element = self.index(base, &Atom::Int(index).into());
                        self.conform(element, one)
                    };
                    let elements: Vec<_> = arguments.iter().zip(0..).map(nth).collect();
                    self.tuple(elements)
                }
                Atom::Applied(applied)
                    if matches!(applied.form, Form::Map) && base.traces().next().is_none() =>
                {
                    let map = self.new_object(self.libraries.dict.clone());
                    let entry =
                        self.conform(base.clone(), &arguments.last().cloned().unwrap_or_default());
                    map.put(if entry.has_unknown() { Key::Base } else { Key::Any }, entry);
                    map.into()
                }
                Atom::Null => Value::NULL,
                _ => match self.classes_of(&whole).pop() {
                    Some(class) => self
                        .concrete(&class)
                        .iter()
                        .map(|class| self.instance_of(class, &whole, base))
                        .collect(),
                    None => base.clone(),
                },
            });
        }
        made
    }

    /// The classes that an instance of this one may really have.
    fn concrete(&mut self, class: &Rc<Class>) -> Vec<Rc<Class>> {
        let is_abstract = |class: &Rc<Class>| {
            let is_abc =
                |atom: &Atom| matches!(atom, Atom::Class(base) if base.name.ends_with(".ABC"));
            class.sort() == Some(Sort::Interface)
                || class.defined.iter().any(|defined| {
                    defined.members.cells().iter().any(|(_, member)| member.has(Atom::is_bodiless))
                        || defined.bases.iter().any(|base| base.has(is_abc))
                })
        };
        if !self.modules.is_loading()
            && class.defined.is_some()
            && self
                .entries
                .abstract_classes
                .entry(class.id())
                .or_insert_with(|| is_abstract(class))
                .to_owned()
        {
            let subclasses: Vec<_> = self
                .heirs(class)
                .iter()
                .filter(|subclass| subclass.sort() == Some(Sort::Plain))
                .cloned()
                .collect();
            if (1..=limits::SUBCLASSES).contains(&subclasses.len()) {
                return subclasses;
            }
        }
        vec![class.clone()]
    }

    pub(super) fn instance_of(
        &mut self,
        class: &Rc<Class>,
        declared: &Value,
        base: &Value,
    ) -> Value {
        let is_traced = base.traces().next().is_some();
        if let Some(hook) = self.find(class, sym!("__blank__")).filter(|_| !is_traced) {
            let made = self.call_on(
                &hook.value,
                Some(class.clone().into()),
                Arguments::of(arguments_of(declared)),
            );
            if !matches!(made, Value::One(Atom::Null)) {
                return made;
            }
        }
        if class.defined.is_none()
            && (is_traced || !class.is_known || class.name.starts_with("builtins."))
        {
            let origin = Some(class.name).filter(|_| !class.is_known);
            return base
                .only(|atom| !matches!(atom, Atom::Unknown(_)))
                .or(Atom::Unknown(origin).into());
        }
        let object = self.new_object(class.clone());
        if class.defined.is_some() {
            object.put(Key::Base, base.clone());
            if self.rules.has_beans {
                self.initialise(&object);
            }
        }
        if !arguments_of(declared).is_empty() {
            object.put(Key::Name(sym!("__type__")), declared.clone());
        }
        object.into()
    }
}

pub fn arguments_of(declared: &Value) -> Vec<Value> {
    let given = |atom: &Atom| {
        if let Atom::Applied(applied) = atom { Some(applied.arguments.clone()) } else { None }
    };
    declared.atoms().iter().find_map(given).unwrap_or_default()
}

fn is_generic(declared: &Value) -> bool {
    declared.has(|atom| match atom {
        Atom::Applied(applied) => applied.arguments.iter().any(is_generic),
        other => matches!(other, Atom::TypeParameter(_)),
    })
}

fn parameters_in(declared: &Value, names: &mut Vec<Sym>) {
    for atom in declared.atoms() {
        match atom {
            Atom::TypeParameter(name) if !names.contains(name) => names.push(*name),
            Atom::Applied(applied) => {
                for one in &applied.arguments {
                    parameters_in(one, names);
                }
            }
            _ => {}
        }
    }
}

fn substitute(declared: &Value, given: &[(Sym, Value)]) -> Value {
    let one = |atom: &Atom| match atom {
        Atom::TypeParameter(name)
            if let Some((_, value)) = given.iter().find(|(own, _)| own == name) =>
        {
            value.clone()
        }
        Atom::Applied(applied) => {
            let arguments = applied.arguments.iter().map(|one| substitute(one, given)).collect();
            Atom::Applied(Rc::new(Applied { form: applied.form.clone(), arguments })).into()
        }
        other => other.clone().into(),
    };
    declared.atoms().iter().map(one).collect()
}
