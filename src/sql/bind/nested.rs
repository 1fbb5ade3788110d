//! Nested values: building structs, and accessing members and array elements.

use sqlparser::ast::{AccessExpr, Expr, ObjectName, Subscript, Value};

use super::Binder;
use super::expr::{position_literal, string_literal};
use super::graph::{Derivation, Input, NodeId, Projection};
use super::relation::Scope;
use super::value_info::{Digest, ValueInfo};
use crate::catalog::{Name, Type, keep_twins_apart};
use crate::ledger::Transform::{self, Compute, Condition, Extract};

impl<'a> Binder<'a> {
    /// `a[0].b`, `(a).b` and `t.a[0]`.
    pub fn bind_access(
        &mut self,
        root: &'a Expr,
        chain: &'a [AccessExpr],
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        let dotted = |step: &'a AccessExpr| match step {
            AccessExpr::Dot(Expr::Identifier(ident)) => Some(ident),
            _ => None,
        };
        let (mut value, rest) = match root {
            Expr::Identifier(first) => {
                let idents: Vec<_> =
                    [first].into_iter().chain(chain.iter().map_while(dotted)).cloned().collect();
                let mut inputs = Vec::new();
                let (info, rest) = match &chain[idents.len() - 1..] {
                    // `schema.f(x).member`
                    [AccessExpr::Dot(Expr::Function(call)), rest @ ..] => {
                        let own = call.name.0.iter().filter_map(|part| part.as_ident()).cloned();
                        let name =
                            ObjectName::from(idents.into_iter().chain(own).collect::<Vec<_>>());
                        (
                            self.bind_call_named(call, &name, scope, Derivation::COPY, &mut inputs),
                            rest,
                        )
                    }
                    rest => {
                        (self.bind_reference(&idents, scope, Derivation::COPY, &mut inputs), rest)
                    }
                };
                ((self.graph.merge(inputs), info), rest)
            }
            _ => (self.bind_value(root, scope), chain),
        };
        for step in rest {
            value = match step {
                AccessExpr::Dot(Expr::Identifier(ident)) => self.member(value, &self.name(ident)),
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    self.bind_subscript(value, index, scope, derivation, out)
                }
                AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride }) => {
                    for bound in [lower_bound, upper_bound, stride].into_iter().flatten() {
                        let bound = self.bind_expr(bound, scope, derivation.through(Compute), out);
                        value.1.digest = value.1.digest.and(bound.digest);
                    }
                    (
                        self.merge(
                            [value.0],
                            Derivation::COPY.through_whole(Extract).with_lossy(true),
                        ),
                        value.1,
                    )
                }
                AccessExpr::Dot(number) if let Some(position) = position_literal(number) => {
                    self.nth_member(value, position)
                }
                // A method, as in `name.upper()`.
                AccessExpr::Dot(other) => {
                    let known = if let Expr::Function(call) = other {
                        self.dialect.function(&super::call::function_name(&call.name))
                    } else {
                        None
                    };
                    let mut inputs = vec![Input::new(
                        value.0,
                        Derivation::of(known.map_or(Compute, |method| method.transform)),
                    )];
                    let digest =
                        self.bind_expr(other, scope, Derivation::of(Compute), &mut inputs).digest;
                    (self.graph.merge(inputs), ValueInfo::unknown(value.1.digest.and(digest)))
                }
            };
        }
        out.push(Input::new(value.0, derivation));
        value.1
    }

    /// `a['key']` is a member, and `a[0]` an element, whose members are the array's.
    pub fn bind_subscript(
        &mut self,
        value: (NodeId, ValueInfo),
        index: &'a Expr,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> (NodeId, ValueInfo) {
        if let Some(key) = string_literal(index) {
            return self.member(value, &Name::new(key));
        }
        let position = self.bind_expr(index, scope, derivation.through(Condition), out);
        let is_element = matches!(index, Expr::Value(_) | Expr::Function(_));
        let taken = Derivation { whole: is_element, ..Derivation::of(Extract).with_lossy(true) };
        let info = ValueInfo { digest: value.1.digest.and(position.digest), ..element_of(value.1) };
        (self.merge([value.0], taken), info)
    }

    /// The member at a position, which counts from 1.
    pub fn nth_member(
        &mut self,
        value: (NodeId, ValueInfo),
        position: usize,
    ) -> (NodeId, ValueInfo) {
        let members = value.1.data_type.as_ref().and_then(|known| known.members.as_ref());
        if let Some((name, _)) = members.and_then(|members| members.get(position - 1)).cloned() {
            return self.member(value, &name);
        }
        let digest = value.1.digest.text(&position.to_string());
        (
            self.merge([value.0], Derivation::of(Extract).with_lossy(true)),
            ValueInfo::unknown(digest),
        )
    }

    /// Binds one of several values that stand in for each other. A struct takes the member names of the first.
    pub fn bind_alternative(
        &mut self,
        expr: &'a Expr,
        earlier: &[ValueInfo],
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        let has_members =
            |info: &ValueInfo| info.data_type.as_ref().is_some_and(|known| known.members.is_some());
        let Some(first) = earlier.iter().take(2).find(|info| has_members(info)) else {
            return self.bind_expr(expr, scope, derivation, out);
        };
        let (node, info) = self.bind_value(expr, scope);
        out.push(Input::new(self.conform_struct(first, node, &info), derivation));
        info
    }

    /// Wraps the value in structs, so that it is the member at this path.
    pub fn wrap_in_struct(&mut self, node: NodeId, path: &[Name]) -> NodeId {
        path.iter().rev().fold(node, |node, name| {
            self.graph.merge(vec![
                Input::new(node, Derivation::COPY).projection(Projection::AsMember(name.clone())),
            ])
        })
    }

    /// A struct that is cast or written takes its target's names for its members, by position.
    pub fn conform_struct(&mut self, target: &ValueInfo, node: NodeId, info: &ValueInfo) -> NodeId {
        let members = |info: &ValueInfo| info.data_type.as_ref()?.members.clone();
        let Some((wanted, given)) = members(target).zip(members(info)) else {
            return node;
        };
        let is_known =
            |(name, _): &(Name, Type)| wanted.iter().any(|(own, _)| own.eq_ignore_case(name));
        let is_in_place = wanted.iter().zip(&*given).all(|(a, b)| a.0.eq_ignore_case(&b.0));
        if is_in_place || (self.dialect.structs_match_by_name && given.iter().any(is_known)) {
            return node;
        }
        let moved = |((to, wanted), (from, given)): (&(Name, Type), &(Name, Type))| {
            let (member, _) =
                self.member_with_transform((node, ValueInfo::default()), from, Transform::Copy);
            let [wanted, given] =
                [wanted, given].map(|own| ValueInfo::default().typed(Some(own.clone())));
            let member = self.conform_struct(&wanted, member, &given);
            self.wrap_in_struct(member, std::slice::from_ref(to))
        };
        let nodes: Vec<_> = wanted.iter().zip(&*given).map(moved).collect();
        self.merge(nodes, Derivation::COPY)
    }

    pub fn member_at_path(
        &mut self,
        value: (NodeId, ValueInfo),
        path: &[Name],
    ) -> (NodeId, ValueInfo) {
        path.iter().fold(value, |value, name| self.member(value, name))
    }

    /// Binds a struct constructor. Each member keeps its own sources.
    pub fn bind_struct(
        &mut self,
        mut members: Vec<(Option<Name>, &'a Expr)>,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        let mut inputs = Vec::new();
        let mut types = Vec::new();
        let mut digest = Digest::of("struct");
        keep_twins_apart(members.iter_mut().filter_map(|(name, _)| name.as_mut()));
        for (index, (name, expr)) in members.into_iter().enumerate() {
            let (node, info) = self.bind_step(expr, scope, Derivation::COPY);
            digest = name.iter().fold(digest.and(info.digest), Digest::name);
            let name = name.unwrap_or_else(|| self.dialect.row_member(index));
            types.push((name.clone(), info.data_type.unwrap_or_default()));
            inputs.push(Input::new(node, Derivation::COPY).projection(Projection::AsMember(name)));
        }
        out.push(Input::new(self.graph.merge(inputs), derivation));
        let data_type = Type { name: None, members: Some(types.into()) };
        ValueInfo::unknown(digest).typed(Some(data_type)).nullable(Some(false))
    }
}

/// The info of an array of `element`. Only the element's struct members, or lack of them, carry
/// over.
pub fn list_of(element: ValueInfo) -> ValueInfo {
    let known =
        element.data_type.as_ref().map(|known| Type { name: None, members: known.members.clone() });
    element.typed(known).nullable(None)
}

pub fn element_of(array: ValueInfo) -> ValueInfo {
    let inner = |name: &str| {
        let bare =
            name.strip_suffix("[]").or_else(|| name.strip_prefix("array<")?.strip_suffix('>'));
        bare.map(Into::into)
    };
    let known = array.data_type.as_ref().map(|known| Type {
        name: known.name.as_deref().and_then(inner),
        members: known.members.clone(),
    });
    array.typed(known).nullable(None)
}

/// The member path for a constant JSON key. It is empty for an array index.
pub fn json_key(key: &Expr) -> Option<Vec<Name>> {
    match key {
        Expr::Value(value) if matches!(value.value, Value::Number(..)) => Some(Vec::new()),
        // Dumps spell out the type.
        Expr::Cast { expr, .. } => json_key(expr),
        _ => match string_literal(key)? {
            path if path.starts_with(['$', '{']) && path.len() > 1 => json_path(path),
            key => Some(vec![Name::new(key)]),
        },
    }
}

/// The members in `$.a[0]."b c"`, in `a.b` or in `{a,0,b}`. `None` if it searches or filters.
pub fn json_path(path: &str) -> Option<Vec<Name>> {
    let path = path.trim_start_matches("lax ").trim_start_matches("strict ");
    let mut rest = path.trim_start_matches(['$', '{']).trim_end_matches('}');
    let mut names = Vec::new();
    if rest.contains("..") || rest.contains(".*") || rest.contains(['?', '(']) {
        return None;
    }
    while let Some(start) = rest.find(|c| !".,[]/ ".contains(c)) {
        let (name, after) = match &rest[start..] {
            quoted if quoted.starts_with(['"', '\'']) => quoted[1..].split_once(&quoted[..1])?,
            bare => bare.split_at(bare.find(['.', ',', '[', ']', '/']).unwrap_or(bare.len())),
        };
        let is_index = name == "last" && after.starts_with(']')
            || name.bytes().all(|b| b.is_ascii_digit() || b"*-#:".contains(&b));
        if !is_index {
            names.push(Name::new(name));
        }
        rest = after;
    }
    Some(names)
}
