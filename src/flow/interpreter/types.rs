//! Declared types: generics, coercion, and symbolic instances for unknown values.

use std::rc::Rc;

use super::Interpreter;
use super::arguments::Arguments;
use super::class::{Field, RuntimeClass};
use super::heap::{CellKey, ObjectRef};
use super::value::{Atom, Closure, GenericKind, GenericType, Value};
use crate::flow::ir::{ClassKind, Expr};
use crate::flow::sym::{Sym, sym};
use crate::limits;

impl Interpreter {
    /// Applies type arguments to a generic type. A transparent wrapper becomes its first argument.
    pub fn apply_type_arguments(&mut self, head: &Value, arguments: Vec<Value>) -> Value {
        let applied = |form| {
            Value::from(Atom::Generic(Rc::new(GenericType {
                kind: form,
                arguments: arguments.clone(),
            })))
        };
        let first = || arguments.first().cloned().unwrap_or(Value::UNKNOWN);
        let one = |atom: &Atom| match atom {
            Atom::Class(class) if class.definition.is_none() => {
                let anywhere = format!("*.{}", class.short_name());
                let is = |list| {
                    self.models.list_contains(list, &class.name)
                        || self.models.list_contains(list, &anywhere)
                };
                if is("wrapper-types") {
                    first()
                } else if is("optional-types") {
                    first().union(Value::NULL)
                } else if is("union-types") {
                    arguments.iter().cloned().collect()
                } else if is("list-types") {
                    applied(GenericKind::List)
                } else if is("map-types") {
                    applied(GenericKind::Map)
                } else if is("tuple-types") {
                    applied(GenericKind::Tuple)
                } else if is("noted-types") {
                    applied(GenericKind::Annotated)
                } else {
                    applied(GenericKind::Other(atom.clone().into()))
                }
            }
            // An alias with parameters.
            Atom::Function(closure)
                if !closure.function.at.is_in_source() && closure.model_name.is_none() =>
            {
                self.invoke(closure, None, Arguments::of(arguments.clone()))
            }
            Atom::Class(_) | Atom::Function(_) | Atom::BoundMethod(_) => {
                applied(GenericKind::Other(atom.clone().into()))
            }
            // The arguments of a type parameter are its bounds. One of the repository's own stands for it.
            Atom::TypeParameter(_) => {
                let bounds = arguments.iter().flat_map(|bound| self.classes_of(bound));
                let own = bounds.into_iter().find(|bound| bound.definition.is_some());
                own.map_or(atom.clone().into(), Value::from)
            }
            Atom::Module(_) => Value::Nothing,
            other => other.clone().into(),
        };
        head.atoms().iter().map(one).collect()
    }

    fn eval_type_cached(
        &mut self,
        expr: &Expr,
        scope: &ObjectRef,
        module: &Rc<super::modules::RuntimeModule>,
    ) -> Value {
        let key = std::ptr::from_ref(expr) as usize;
        if let Some(known) = self.entry_points.type_cache.get(&key) {
            return known.clone();
        }
        let value = self
            .in_global_heap(|it| it.with_scope(scope, module, |it| it.eval(expr)))
            .unwrap_or_default();
        if !self.modules.is_loading() {
            self.entry_points.type_cache.insert(key, value.clone());
        }
        value
    }

    /// Evaluates a type in a function's signature.
    pub fn declared_type(&mut self, closure: &Closure, declared: &Expr) -> Value {
        self.eval_type_cached(declared, &closure.scope, &closure.module)
    }

    /// The type of a field, after substituting the type arguments of `class`.
    pub fn type_of_field(
        &mut self,
        field: &Field,
        class: &Rc<RuntimeClass>,
        arguments: &[Value],
    ) -> Value {
        let Some(defined) = &field.owner.definition else { return Value::UNKNOWN };
        let declared = self.eval_type_cached(
            &defined.ir.fields[field.index].declared_type,
            &defined.scope,
            &defined.module,
        );
        if !is_generic(&declared) {
            return declared;
        }
        let given = self.type_bindings(class, arguments, &field.owner, 0);
        substitute(&declared, &given)
    }

    /// The values of `owner`'s type parameters in `class`, which is `owner` or a subclass.
    pub fn type_bindings(
        &self,
        class: &Rc<RuntimeClass>,
        arguments: &[Value],
        owner: &Rc<RuntimeClass>,
        depth: usize,
    ) -> Vec<(Sym, Value)> {
        let Some(defined) = class.definition.as_ref().filter(|_| depth < 16) else {
            return Vec::new();
        };
        let mut names = defined.ir.generics.clone();
        for base in &defined.bases {
            collect_type_parameters(base, &mut names);
        }
        let given: Vec<_> = names.into_iter().zip(arguments.iter().cloned()).collect();
        if Rc::ptr_eq(class, owner) {
            return given;
        }
        let through = defined.bases.iter().find_map(|base| {
            let parent =
                self.classes_of(base).into_iter().find(|parent| parent.is_subclass_of(owner))?;
            Some(self.type_bindings(
                &parent,
                &type_arguments_of(&substitute(base, &given)),
                owner,
                depth + 1,
            ))
        });
        through.unwrap_or_default()
    }

    pub fn field_type(&mut self, object: &ObjectRef, name: Sym) -> Option<Value> {
        object.class.definition.as_ref()?;
        let fields = self.fields(&object.class);
        let field = fields.iter().find(|field| field.name == name)?;
        Some(self.type_of_field(
            field,
            &object.class,
            &type_arguments_of(&object.get(sym!("__type__"))),
        ))
    }

    pub fn coerce_to_field(&mut self, object: &ObjectRef, name: Sym, value: Value) -> Value {
        let declared =
            self.may_change_type(&value).then(|| self.field_type(object, name)).flatten();
        declared.map_or(value.clone(), |declared| self.coerce(value, &declared))
    }

    pub fn may_change_type(&self, value: &Value) -> bool {
        value.any(|atom| match atom {
            Atom::Unknown(_) => true,
            Atom::Class(class) => is_library_value(class) && !self.frontend.declares_members(),
            Atom::Object(_) | Atom::Tracked(_) => self.frontend.declares_members(),
            _ => false,
        })
    }

    /// Converts a value to a declared type.
    pub fn coerce(&mut self, value: Value, declared: &Value) -> Value {
        let declared = self
            .unwrap_transparent_type(declared)
            .filter(|atom| matches!(atom, Atom::Class(_) | Atom::Generic(_)));
        if declared.is_nothing() || self.depth > crate::limits::NESTING * 40 || !self.spend_fuel(1)
        {
            return value;
        }
        self.depth += 1;
        let is_own = !self.frontend.declares_members()
            && self.classes_of(&declared).iter().any(|class| class.definition.is_some());
        let opened = |atom: &Atom| match atom {
            Atom::Class(class) if is_library_value(class) => Atom::Unknown(Some(class.name)),
            other => other.clone(),
        };
        let value = if is_own { value.atoms().iter().map(opened).collect() } else { value };
        let (mut made, untyped) = self.frontend.convert(self, value, &declared);
        if untyped.tracked().next().is_some()
            || !untyped.is_nothing() && made.objects().all(super::opaque::is_row_wrapper)
        {
            made.join(&self.symbolic_value(&declared, &untyped));
        }
        self.depth -= 1;
        made
    }

    /// Strips wrappers that only say where a value comes from, such as `Json<T>`.
    pub fn unwrap_transparent_type(&self, declared: &Value) -> Value {
        let is_wrapper = |head: &Value| {
            head.any(|atom| matches!(atom, Atom::Class(class) if class.definition.is_none() && self.models.list_contains("see-through-types", &class.name)))
        };
        let one = |atom: &Atom| match atom {
            Atom::Generic(applied) if matches!(&applied.kind, GenericKind::Other(head) if is_wrapper(head)) => {
                applied
                    .arguments
                    .first()
                    .map(|inner| self.unwrap_transparent_type(inner))
                    .unwrap_or_default()
            }
            other => other.clone().into(),
        };
        declared.atoms().iter().map(one).collect()
    }

    /// An instance of the type, with unknown contents.
    pub fn unknown_instance(&mut self, declared: &Value) -> Value {
        self.symbolic_value(&self.unwrap_transparent_type(declared), &Value::UNKNOWN).or_unknown()
    }

    /// A value of the declared type whose members are read from `base`.
    pub fn symbolic_value(&mut self, declared: &Value, base: &Value) -> Value {
        let mut made = Value::Nothing;
        for atom in declared.atoms() {
            let whole = Value::from(atom.clone());
            let arguments = type_arguments_of(&whole);
            let first = arguments.first().cloned().unwrap_or_default();
            made.join(&match atom {
                Atom::Generic(applied) if matches!(applied.kind, GenericKind::Annotated) => {
                    self.coerce(base.clone(), &first)
                }
                Atom::Generic(applied) if matches!(applied.kind, GenericKind::List) => {
                    let element = self.coerce(base.clone(), &first);
                    self.new_list_of(element)
                }
                Atom::Generic(applied) if matches!(applied.kind, GenericKind::Tuple) => {
                    let nth = |(one, index)| {
                        let element = self.index(base, &Atom::Int(index).into());
                        self.coerce(element, one)
                    };
                    let elements: Vec<_> = arguments.iter().zip(0..).map(nth).collect();
                    self.new_tuple(elements)
                }
                Atom::Generic(applied)
                    if matches!(applied.kind, GenericKind::Map)
                        && base.tracked().next().is_none() =>
                {
                    let map = self.new_object(self.libraries.dict.clone());
                    let entry =
                        self.coerce(base.clone(), &arguments.last().cloned().unwrap_or_default());
                    map.put(if entry.has_unknown() { CellKey::Base } else { CellKey::Any }, entry);
                    map.into()
                }
                Atom::Null => Value::NULL,
                _ => match self.classes_of(&whole).pop() {
                    Some(class) => self
                        .concrete_classes(&class)
                        .iter()
                        .map(|class| self.symbolic_instance(class, &whole, base))
                        .collect(),
                    None => base.clone(),
                },
            });
        }
        made
    }

    /// The classes that an instance of this one may really have.
    fn concrete_classes(&mut self, class: &Rc<RuntimeClass>) -> Vec<Rc<RuntimeClass>> {
        let is_abstract = |class: &Rc<RuntimeClass>| {
            let is_abc =
                |atom: &Atom| matches!(atom, Atom::Class(base) if base.name.ends_with(".ABC"));
            class.kind() == Some(ClassKind::Interface)
                || class.definition.iter().any(|defined| {
                    defined.members.cells().iter().any(|(_, member)| member.any(Atom::is_abstract))
                        || defined.bases.iter().any(|base| base.any(is_abc))
                })
        };
        if !self.modules.is_loading()
            && class.definition.is_some()
            && self
                .entry_points
                .abstract_classes
                .entry(class.id())
                .or_insert_with(|| is_abstract(class))
                .to_owned()
        {
            let subclasses: Vec<_> = self
                .subclasses(class)
                .iter()
                .filter(|subclass| subclass.kind() == Some(ClassKind::Plain))
                .cloned()
                .collect();
            if (1..=limits::SUBCLASSES).contains(&subclasses.len()) {
                return subclasses;
            }
        }
        vec![class.clone()]
    }

    pub fn symbolic_instance(
        &mut self,
        class: &Rc<RuntimeClass>,
        declared: &Value,
        base: &Value,
    ) -> Value {
        let is_traced = base.tracked().next().is_some();
        if let Some(hook) = self.find_member(class, sym!("__blank__")).filter(|_| !is_traced) {
            let made = self.call_with_receiver(
                &hook.value,
                Some(class.clone().into()),
                Arguments::of(type_arguments_of(declared)),
            );
            if !matches!(made, Value::One(Atom::Null)) {
                return made;
            }
        }
        if class.definition.is_none()
            && (is_traced || !class.is_known || class.name.starts_with("builtins."))
        {
            let origin = Some(class.name).filter(|_| !class.is_known);
            return base
                .filter(|atom| !matches!(atom, Atom::Unknown(_)))
                .union(Atom::Unknown(origin).into());
        }
        let object = self.new_object(class.clone());
        if class.definition.is_some() {
            object.put(CellKey::Base, base.clone());
            self.frontend.initialize(self, &object);
        }
        if !type_arguments_of(declared).is_empty() {
            object.put(CellKey::Name(sym!("__type__")), declared.clone());
        }
        object.into()
    }
}

/// Whether it is a path into a library that names no class, such as `current_token.user`.
fn is_library_value(class: &RuntimeClass) -> bool {
    !class.is_known && !class.is_type()
}

pub fn type_arguments_of(declared: &Value) -> Vec<Value> {
    let given = |atom: &Atom| {
        if let Atom::Generic(applied) = atom { Some(applied.arguments.clone()) } else { None }
    };
    declared.atoms().iter().find_map(given).unwrap_or_default()
}

fn is_generic(declared: &Value) -> bool {
    declared.any(|atom| match atom {
        Atom::Generic(applied) => applied.arguments.iter().any(is_generic),
        other => matches!(other, Atom::TypeParameter(_)),
    })
}

fn collect_type_parameters(declared: &Value, names: &mut Vec<Sym>) {
    for atom in declared.atoms() {
        match atom {
            Atom::TypeParameter(name) if !names.contains(name) => names.push(*name),
            Atom::Generic(applied) => {
                for one in &applied.arguments {
                    collect_type_parameters(one, names);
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
        Atom::Generic(applied) => {
            let arguments = applied.arguments.iter().map(|one| substitute(one, given)).collect();
            Atom::Generic(Rc::new(GenericType { kind: applied.kind.clone(), arguments })).into()
        }
        other => other.clone().into(),
    };
    declared.atoms().iter().map(one).collect()
}
