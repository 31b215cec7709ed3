//! Evaluates the calls in a value, and in the values that those refer to.
//!
//! References can chain through every node of a blueprint, so they are not followed by recursion. A
//! pass over a value lists the values that it still wants; those are solved first, once each, and the
//! pass is then repeated.

use std::collections::HashMap;
use std::hash::Hash;

use foldhash::fast::RandomState;

use super::path::{self, Reached};
use super::{Call, Function, holds_call, signature};
use crate::blueprint::problems::{MOST_PROBLEMS, Problems, quotable_span, shown};
use crate::blueprint::size::{DEEPEST, MOST_COPIED, Size};
use crate::blueprint::topology::Node;
use crate::model::{Data, Error, Map, Mark, Result, Value};

/// What the functions mean at one stage of a deployment's life.
pub trait Stage<'a> {
    /// What `SELF`, `SOURCE` and `TARGET` stand for.
    type Scope: Clone + Eq + Hash;

    /// The result of a call whose arguments are evaluated, and as many as its signature says.
    fn apply(
        &self,
        call: &Call,
        arguments: Vec<Value>,
        scope: &Self::Scope,
        solver: &mut Solver<'a, Self::Scope>,
    ) -> Result<Value>;
}

pub struct Solver<'a, S> {
    problems: &'a Problems,
    /// By the address of the written value. `None` while it waits for other values.
    solved: HashMap<(*const Value, S), Option<Value>, RandomState>,
    /// What the current pass has asked for and not got.
    wanted: Vec<(&'a Value, S)>,
    /// Those of the current pass, which count only if it is the last.
    errors: Vec<Error>,
    copied: usize,
}

impl<'a, S: Clone + Eq + Hash> Solver<'a, S> {
    pub fn new(problems: &'a Problems) -> Self {
        Self { problems, solved: HashMap::default(), wanted: Vec::new(), errors: Vec::new(), copied: 0 }
    }

    /// A call that fails is noted as a problem, and its result is unknown.
    pub fn evaluate(&mut self, stage: &impl Stage<'a, Scope = S>, root: &'a Value, scope: S) -> Value {
        if !holds_call(root) {
            return root.clone();
        }
        let mut stack = vec![(root, scope.clone())];
        while let Some((value, scope)) = stack.last().cloned() {
            let key = (std::ptr::from_ref(value), scope.clone());
            if self.solved.entry(key.clone()).or_default().is_none() {
                let result = self.pass(stage, value, &scope);
                if !self.wanted.is_empty() {
                    self.errors.clear();
                    stack.append(&mut self.wanted);
                    continue;
                }
                self.errors.drain(..).for_each(|error| self.problems.add(error));
                self.solved.insert(key, Some(self.within_depth(result, value)));
            }
            stack.pop();
        }
        self.solved.get(&(std::ptr::from_ref(root), scope)).cloned().flatten().unwrap_or_else(Value::unknown)
    }

    fn within_depth(&self, result: Value, written: &Value) -> Value {
        if Size::of(&result).depth <= DEEPEST {
            return result;
        }
        self.problems.add(
            Error::new(format!("functions nest this value more than {DEEPEST} deep"))
                .at(quotable_span(written), "the limit is passed here"),
        );
        Value::unknown()
    }

    fn pass(&mut self, stage: &impl Stage<'a, Scope = S>, value: &Value, scope: &S) -> Value {
        if let Some(call) = Call::of(value) {
            let result = self.call(stage, &call, scope).unwrap_or_else(|error| {
                self.errors.push(call.blame(error));
                Value::unknown()
            });
            let span = result.span.clone().or_else(|| value.span.clone());
            return Value { span, ..result }.with_mark(value.mark());
        }
        let data = match &value.data {
            Data::List(items) => Data::List(items.iter().map(|item| self.pass(stage, item, scope)).collect()),
            Data::Map(map) if holds_call(value) => Data::Map(
                map.iter().map(|(key, item)| (key.clone(), self.pass(stage, item, scope))).collect(),
            ),
            plain => plain.clone(),
        };
        Value { data, span: value.span.clone(), ..*value }
    }

    fn call(&mut self, stage: &impl Stage<'a, Scope = S>, call: &Call, scope: &S) -> Result<Value> {
        if self.problems.is_full() || self.errors.len() >= MOST_PROBLEMS {
            return Ok(Value::unknown());
        }
        signature::check(call, call.arguments)?;
        let evaluated = self.pass(stage, call.arguments, scope);
        signature::check(call, &evaluated)?;
        let of_all = evaluated.mark();
        let arguments = match evaluated.data {
            Data::List(items) => items.into_iter().map(|item| item.with_mark(of_all)).collect(),
            _ => vec![evaluated],
        };
        // What a secret selects tells something about the secret.
        let selects = !matches!(call.function, Function::Pure(_));
        let mark = if selects { Mark::of_all(&arguments) } else { Mark::Public };
        Ok(stage.apply(call, arguments, scope, self)?.with_mark(mark))
    }

    /// A written value, evaluated. Until it is solved this gives unknown, and the pass is repeated.
    pub fn value_of(&mut self, reached: &Reached<'a, '_>, scope: &S, what: &str) -> Result<Value> {
        let written = reached.value;
        let value = match self.solved.get(&(std::ptr::from_ref(written), scope.clone())) {
            Some(Some(solved)) => solved,
            Some(None) => {
                return Err(Error::new(format!("{what} depends on its own value"))
                    .help("replace one of the functions in this circle with a plain value"));
            }
            None if holds_call(written) => {
                self.wanted.push((written, scope.clone()));
                return Ok(Value::unknown());
            }
            None => written,
        };
        if self.copied <= MOST_COPIED {
            self.copied += Size::of(value).weight;
        }
        if self.copied > MOST_COPIED {
            return Err(Error::new(format!("the blueprint's functions copy more than {MOST_COPIED} values")));
        }
        Ok(value.clone().with_mark(reached.mark))
    }
}

/// The start of a path: an input or a property as written, and its name for messages.
pub struct Source<'a> {
    pub value: &'a Value,
    pub what: String,
}

impl<'a> Source<'a> {
    pub fn input(inputs: &'a Map, name: &Value) -> Result<Self> {
        let value = path::start(inputs, name).ok_or_else(|| {
            let error = Error::new(format!("the blueprint has no input named {}", shown(name)));
            path::with_suggestion(error, name, inputs, "inputs")
        })?;
        Ok(Self { value, what: format!("input {}", shown(name)) })
    }

    pub fn property(node: &'a Node, name: &Value) -> Result<Self> {
        let value = path::start(&node.properties, name).ok_or_else(|| {
            let error = Error::new(format!("node `{}` has no property {}", node.id, shown(name)));
            path::with_suggestion(error, name, &node.properties, "properties")
        })?;
        Ok(Self { value, what: format!("property {} of node `{}`", shown(name), node.id) })
    }

    pub fn explain(&self, error: Error) -> Error {
        error.within(format_args!("in {}", self.what))
    }
}
