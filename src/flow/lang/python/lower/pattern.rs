//! Lowers Python's assignment targets and `match` patterns.

use tree_sitter::Node;

use super::{PythonLowerer, code_children, kind};
use crate::flow::ir::{Expr, Item, Operator, Pattern};
use crate::flow::sym::{Sym, sym};

impl PythonLowerer<'_> {
    pub(super) fn assignment_target(&mut self, node: Node) -> Pattern {
        if kind(node) == "identifier" {
            return self.variable(node);
        } else if !self.state.enter() {
            return Pattern::Wildcard;
        }
        let all = code_children(node);
        let pattern = match (kind(node), &all[..]) {
            ("attribute", &[object, name]) => {
                let name = self.name(name);
                if self.function.receiver.is_some_and(|own| *own == *self.source(object)) {
                    self.function.assigned_names.push(name);
                }
                if self.function.name.is_some_and(|function| &*function != "__init__") {
                    self.state.module.reassigned.push(name);
                }
                Pattern::Member(self.mutated_object(object), name, self.at(node))
            }
            ("subscript", &[value, ref keys @ ..]) => {
                let key =
                    if let &[key] = keys { self.expr(key) } else { Expr::Tuple(self.items(keys)) };
                match self.attributes_of(value) {
                    Some(object) => {
                        let setter = Expr::call(
                            Expr::Name(sym!("__members_of__")),
                            vec![Item::Positional(self.expr(object))],
                            self.at(value),
                        );
                        Pattern::Index(setter, key, self.at(node))
                    }
                    None => Pattern::Index(self.mutated_object(value), key, self.at(node)),
                }
            }
            (
                "parenthesized_expression"
                | "as_pattern_target"
                | "list_splat_pattern"
                | "list_splat",
                &[inner],
            ) => self.assignment_target(inner),
            ("tuple_pattern", &[inner]) if !self.source(node).contains(',') => {
                self.assignment_target(inner)
            }
            ("as_pattern_target", []) => self.variable(node),
            _ => {
                let star = all.iter().position(|&part| kind(part).starts_with("list_splat"));
                Pattern::Sequence(
                    all.iter().map(|&part| self.assignment_target(part)).collect(),
                    star,
                )
            }
        };
        self.state.leave();
        pattern
    }

    /// The object in `object.__dict__`.
    pub(super) fn attributes_of<'n>(&self, node: Node<'n>) -> Option<Node<'n>> {
        let name =
            node.child_by_field_name("attribute").filter(|_| self.at(node).is_in_source())?;
        node.child_by_field_name("object").filter(|_| self.source(name) == "__dict__")
    }

    /// `list[start:end] = value` as a call. For any other target, the value is given back.
    pub(super) fn slice_assignment(&mut self, target: Node, value: Expr) -> Result<Expr, Expr> {
        let [list, slice] = code_children(target)[..] else { return Err(value) };
        if kind(target) != "subscript" || kind(slice) != "slice" {
            return Err(value);
        }
        let given =
            [self.mutated_object(list)].into_iter().chain(self.slice_bounds(slice)).chain([value]);
        Ok(Expr::call(
            Expr::Name(sym!("__set_slice__")),
            given.map(Item::Positional).collect(),
            self.at(target),
        ))
    }

    /// Lowers the object whose member or entry is assigned.
    fn mutated_object(&mut self, node: Node) -> Expr {
        let holder = self.expr(node);
        if let Expr::Name(name) = holder {
            self.state.mark_mutated(name);
        }
        holder
    }

    fn variable(&mut self, node: Node) -> Pattern {
        let name = self.name(node);
        self.state.accesses.push((name, true));
        if self.function.globals.contains(&name) {
            Pattern::Global(name)
        } else if self.function.nonlocals.contains(&name) {
            Pattern::Nonlocal(name)
        } else {
            Pattern::Name(name)
        }
    }

    pub(super) fn case_pattern(&mut self, node: Node) -> Pattern {
        if !self.state.enter() {
            return Pattern::Wildcard;
        }
        let all = code_children(node);
        let pattern = match (kind(node), &all[..]) {
            ("case_pattern" | "splat_pattern", []) => Pattern::Wildcard,
            ("case_pattern" | "splat_pattern", &[inner]) => self.case_pattern(inner),
            ("identifier", _) => self.variable(node),
            ("dotted_name", &[name]) => self.variable(name),
            ("dotted_name", _) => Pattern::Equals(self.dotted(node)),
            ("as_pattern", _) => {
                Pattern::All(all.iter().map(|&part| self.case_pattern(part)).collect())
            }
            ("union_pattern", _) => {
                let tests = self.function.case_tests.len();
                let choices = all.iter().map(|&part| self.case_pattern(part)).collect();
                self.function.case_tests.truncate(tests);
                Pattern::Or(choices)
            }
            ("list_pattern" | "tuple_pattern", _) => self.case_sequence(&all),
            ("dict_pattern", _) => self.case_mapping(node, all),
            ("class_pattern", &[class, ref rest @ ..]) => {
                let members =
                    rest.iter().zip(0..).map(|(&one, index)| self.case_member(one, index));
                let members = members.collect();
                Pattern::Instance(self.dotted(class), members)
            }
            _ => Pattern::Equals(self.expr(node)),
        };
        self.state.leave();
        pattern
    }

    /// Whether the keys are there, and what `**rest` takes, is worked out after the pattern.
    fn case_mapping(&mut self, node: Node, mut all: Vec<Node>) -> Pattern {
        let rest = all.pop_if(|last| kind(*last) == "splat_pattern");
        let (name, at) = (Sym::new(&format!("case {}", node.start_byte())), self.at(node));
        let (mut members, mut keys) = (Vec::new(), Vec::new());
        for &[key, value] in all.as_chunks().0 {
            let mut lower =
                || if kind(key) == "dotted_name" { self.dotted(key) } else { self.expr(key) };
            let (key, again) = (lower(), lower());
            keys.push(Item::Positional(again));
            members.push((key, self.case_pattern(value)));
        }
        let given = vec![Item::Positional(Expr::Name(name)), Item::Positional(Expr::List(keys))];
        let others = Expr::call(Expr::Name(sym!("__others__")), given, at);
        let rest = rest.map_or(Pattern::Wildcard, |rest| self.case_pattern(rest));
        let is_missing = vec![Expr::assign(rest, others), Expr::Null];
        self.function.case_tests.push(Expr::Operation(Operator::Is, is_missing, at).not());
        Pattern::All(vec![Pattern::Name(name), Pattern::Instance(Expr::Null, members)])
    }

    fn case_member(&mut self, node: Node, index: i64) -> (Expr, Pattern) {
        let keyword = node.named_child(0).filter(|&inner| kind(inner) == "keyword_pattern");
        match keyword.map(code_children).as_deref() {
            Some(&[name, value]) => {
                (Expr::Str(self.name(name), self.at(name)), self.case_pattern(value))
            }
            _ => (Expr::Int(index), self.case_pattern(node)),
        }
    }

    pub(super) fn case_sequence(&mut self, all: &[Node]) -> Pattern {
        let star = all.iter().position(|&part| self.source(part).starts_with('*'));
        Pattern::Sequence(all.iter().map(|&part| self.case_pattern(part)).collect(), star)
    }

    fn dotted(&self, node: Node) -> Expr {
        let mut names = self.path(node).into_iter();
        let first = names.next().map_or(Expr::Unknown, Expr::Name);
        names.fold(first, |all, name| all.member(name, self.at(node)))
    }
}
