//! A tool with everything it inherits worked out.

use std::sync::{Arc, OnceLock};

use config_file::{Schema, SchemaError};
use errors_core::Redactor;
use serde_json::{Map, Value};

use super::{Manifest, Parameters, Recovery};
use crate::plan::Plan;
use crate::template::{Shape, Template};
use crate::{Annotations, Draft, Primitive};

/// A tool with everything it inherits worked out, ready to call.
pub(crate) struct Chain {
    /// The called tool.
    pub(crate) tool: Arc<Manifest>,
    /// The called tool, then each manifest it inherits from.
    pub(crate) links: Vec<Arc<Manifest>>,
    pub(crate) executor: Arc<Executor>,
    pub(crate) parameters: Parameters,
    pub(crate) input_schema: LazySchema,
    /// The same as clients are shown it.
    pub(crate) listed_schema: OnceLock<Arc<Map<String, Value>>>,
    pub(crate) config: Template,
    /// What its own calls must not show, beyond the secrets of all tools.
    pub(crate) credentials: Vec<String>,
    /// What the manifests say of the tool's behaviour.
    pub(crate) declared: Annotations,
    /// The same, completed by what the primitive can tell from the config.
    pub(crate) annotations: Annotations,
    /// Whether a run that is stopped halfway can still be handed to a fallback.
    pub(crate) may_cut_short: bool,
    pub(crate) recovery: Recovery,
    /// Present if it ends in `steps`, once those are linked to their tools.
    pub(crate) plan: Option<Plan>,
}

/// A primitive with its schema.
pub(crate) struct Executor {
    pub(crate) primitive: Arc<dyn Primitive>,
    pub(crate) config_schema: Option<LazySchema>,
    /// For `steps`, the declarations of the arguments that a tool may take unasked.
    pub(crate) implicit: Option<Arc<Manifest>>,
}

/// A line of a manifest.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub(crate) link: &'a Manifest,
    pub(crate) line: u32,
}

impl Origin<'_> {
    /// As `path:line`.
    pub(crate) fn place(&self) -> String {
        format!("{}:{}", self.link.label(), self.line)
    }
}

impl Chain {
    /// Tool ids, from the called tool down to the primitive.
    pub(crate) fn ids(&self) -> Vec<&str> {
        self.links.iter().map(|link| link.id.as_str()).chain([self.primitive().id()]).collect()
    }

    pub(crate) fn primitive(&self) -> &dyn Primitive {
        &*self.executor.primitive
    }

    /// The line that set a value of the merged config: the nearest link that has one there won.
    pub(crate) fn origin(&self, pointer: &str) -> Origin<'_> {
        let pointer = format!("/config{pointer}");
        let sets = |link: &&Arc<Manifest>| link.document.value().pointer(&pointer).is_some();
        self.links.iter().find(sets).unwrap_or(&self.tool).origin(&pointer)
    }

    /// Each schema for the config, with the link that declares it, or `None` for the primitive's.
    pub(crate) fn config_schemas(&self) -> impl Iterator<Item = (Option<&Manifest>, &LazySchema)> {
        let links = self.links.iter();
        let links = links.filter_map(|link| Some((Some(&**link), link.config_schema.as_ref()?)));
        links.chain(self.executor.config_schema.iter().map(|schema| (None, schema)))
    }

    /// `shared`, and also its own credentials. A short one would garble other tools' results.
    pub(crate) fn redactor(&self, shared: &Arc<Redactor>) -> Arc<Redactor> {
        let mut redactor = Arc::clone(shared);
        for credential in self.credentials.iter().filter(|it| shared.scrub(it) == it.as_str()) {
            Arc::make_mut(&mut redactor).add_credential(credential);
        }
        redactor
    }

    /// Whether an argument is the whole URL, so that one host's failure says nothing of the next.
    pub(crate) fn caller_picks_target(&self) -> bool {
        let Shape::Map(config) = &self.config.shape else { return false };
        ["url", "url_template"]
            .iter()
            .any(|&key| config.get(key).and_then(Template::lone_argument).is_some())
    }

    /// Whether a call that was cut short is known to have changed nothing. A file may call
    /// a tool that pays read-only, so its annotations do not settle that.
    pub(crate) fn is_harmless(&self) -> bool {
        let may_spend = self.plan.is_none() && self.primitive().spends();
        self.annotations.read_only == Some(true) && (self.tool.is_builtin || !may_spend)
    }

    /// Whether its annotations say that a second run does no more than the first.
    pub(crate) fn is_idempotent(&self) -> bool {
        self.annotations.idempotent.or(self.annotations.read_only) == Some(true)
    }

    /// Whether it can start a payment, itself or by a step.
    pub(crate) fn pays(&self) -> bool {
        match self.executor.implicit {
            Some(_) => self.plan.as_ref().is_some_and(|plan| plan.pays),
            None => self.primitive().pays(Draft(&self.config)),
        }
    }

    /// Whether neither a caller who leaves nor the deadline may stop it halfway.
    pub(crate) fn runs_to_its_end(&self) -> bool {
        self.plan.as_ref().map_or(self.primitive().spends(), |plan| plan.is_durable)
    }
}

/// A schema that is compiled once, when first needed. Loading needs those of files, to report their
/// mistakes, so only the built-ins' wait for a call and stay out of the start-up time.
pub(crate) struct LazySchema {
    pub(crate) source: Value,
    compiled: OnceLock<Result<Schema, SchemaError>>,
}

impl LazySchema {
    pub(crate) fn new(source: Value) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    pub(crate) fn get(&self) -> Result<&Schema, &SchemaError> {
        self.compiled.get_or_init(|| Schema::compile(&self.source)).as_ref()
    }
}
