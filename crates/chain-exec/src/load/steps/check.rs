//! What is wrong with a tool's steps, whatever the arguments.

use config_file::{Mistake, did_you_mean, field_name, pointer};

use crate::load::chain::Chain;
use crate::load::merged_config;
use crate::load::resolve::{Resolved, Resolver};
use crate::plan::{COMPARISONS, KEY, Plan, RESULT_KEYS, Step};
use crate::template::{Piece, Root, Shape, Template};
use crate::{Draft, Finding, limits, seconds};

const CONFIG_KEYS: [&str; 4] = [KEY, "result", "steps", "timeout"];
const STEP_KEYS: [&str; 6] = ["for_each", "id", "if", "max_items", "tool", "with"];

pub(super) struct Checker<'a> {
    chain: &'a Chain,
    resolver: &'a Resolver<'a>,
    /// Of every step, as far as it has one.
    ids: Vec<Option<String>>,
    findings: Vec<Finding>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(chain: &'a Chain, resolver: &'a Resolver<'a>) -> Self {
        let ids = steps_of(chain).iter().map(|step| fixed_text(step, "id")).collect();
        Self { chain, resolver, ids, findings: Draft(&chain.config).unknown_keys("", &CONFIG_KEYS) }
    }

    /// `find` gives the tool that has a name.
    pub(super) fn plan(
        mut self,
        find: impl Fn(&str) -> Option<&'a Resolved<'a>>,
    ) -> Result<Plan, Vec<Mistake>> {
        let (chain, written) = (self.chain, steps_of(self.chain));
        // A base may leave its steps to its heirs.
        if written.len() > limits::STEPS || (written.is_empty() && chain.tool.expose) {
            self.error("/steps", format!("must be a list of 1 to {} steps", limits::STEPS));
        }
        let steps = written.iter().take(limits::STEPS).enumerate();
        let steps = Vec::from_iter(steps.filter_map(|(number, it)| self.step(number, it, &find)));
        self.rest_of_config();
        let mut mistakes = Vec::from_iter(
            self.findings
                .into_iter()
                .map(|it| mistake(chain, &it.at, it.in_key, it.problem).help_if_any(it.help)),
        );
        let document = &chain.tool.document;
        if chain.declared.read_only == Some(true) && steps.iter().any(|it| !it.is_harmless) {
            let problem = "is not true of all of its steps";
            mistakes.push(document.mistake("/annotations/read_only", problem).help("remove it"));
        }
        for at in ["/retry", "/config/retry", "/circuit_breaker"] {
            let idle =
                document.value().pointer(at).map(|_| document.key_mistake(at, "has no effect"));
            mistakes.extend(idle.map(|it| it.help("set it in the tool that a step calls")));
        }
        let pays = steps.iter().any(|it| it.pays);
        let implicit = chain.executor.implicit.iter().filter(|_| pays);
        let claims =
            implicit.flat_map(|it| it.parameter_names()).filter(|it| *it != KEY).map(str::to_owned);
        let is_durable = steps.iter().any(|it| it.needs_journal) || chain.config.get(KEY).is_some();
        let plan = Plan { is_durable, pays, claims: claims.collect(), steps };
        if mistakes.is_empty() { Ok(plan) } else { Err(mistakes) }
    }

    fn error(&mut self, at: &str, problem: impl Into<String>) {
        self.findings.push(Finding::error(at, problem));
    }

    fn advise(&mut self, finding: Finding, help: Option<String>) {
        self.findings.push(Finding { help, ..finding });
    }

    fn step(
        &mut self,
        number: usize,
        step: &Template,
        find: impl Fn(&str) -> Option<&'a Resolved<'a>>,
    ) -> Option<Step> {
        let (at, config) = (|key| pointer(&step.pointer, key), Draft(&self.chain.config));
        if !matches!(step.shape, Shape::Map(_)) {
            self.error(&step.pointer, "must be a map with `id` and `tool`");
            return None;
        }
        self.findings.extend(config.unknown_keys(&step.pointer, &STEP_KEYS));
        let id = self.ids[number].clone().filter(|it| crate::listing::is_tool_name(it));
        match &id {
            None => self.error(&at("id"), "must be 1 to 64 ASCII letters, digits, `_` or `-`"),
            _ if self.ids[..number].contains(&id) => self.error(&at("id"), "is another step's id"),
            _ => {}
        }
        let max_items = self.items(step);
        self.condition(step);
        for key in ["for_each", "if", "with"] {
            let has_item = max_items.is_some() && key != "for_each";
            step.get(key).into_iter().for_each(|it| self.references(it, number, has_item));
        }
        let tool = self.tool(step, find)?;
        let is_harmless = tool.is_harmless();
        let key = tool.parameters.by_name.get(KEY);
        let takes_key = key.is_some_and(|it| !is_harmless || it.is_required())
            && step.get("with").and_then(|it| it.get(KEY)).is_none();
        self.arguments(step, tool, takes_key);
        let (pays, is_durable) = (tool.pays(), tool.plan.as_ref().is_some_and(|it| it.is_durable));
        Some(Step {
            id: id?,
            tool: tool.tool.id.clone(),
            max_items,
            takes_key,
            is_harmless,
            keeps_books: is_durable || (pays && tool.plan.is_none()),
            needs_journal: takes_key || pays || is_durable || !tool.is_idempotent(),
            pays,
            annotations: tool.annotations,
        })
    }

    fn tool(
        &mut self,
        step: &Template,
        find: impl Fn(&str) -> Option<&'a Resolved<'a>>,
    ) -> Option<&'a Chain> {
        let error = |problem: String| Finding::error(pointer(&step.pointer, "tool"), problem);
        let Some(name) = fixed_text(step, "tool") else {
            self.findings.push(error("must be a tool's name, with no placeholder".to_owned()));
            return None;
        };
        let (problem, help) = match find(&name) {
            Some(Resolved { outcome: Ok(chain), .. }) if has_work(chain) => return Some(chain),
            Some(Resolved { outcome: Ok(_), .. }) => (format!("`{name}` has no steps"), None),
            Some(Resolved { file, .. }) => {
                (format!("`{name}` does not load"), Some(format!("see to `{}`", file.label())))
            }
            None => (format!("no tool is named `{name}`"), self.resolver.nearest_tool(&name)),
        };
        self.advise(error(problem), help);
        None
    }

    fn arguments(&mut self, step: &Template, tool: &Chain, takes_key: bool) {
        let (at, with) = (pointer(&step.pointer, "with"), step.get("with"));
        if with.is_some_and(|it| !matches!(it.shape, Shape::Map(_))) {
            return self.error(&at, "must be a map of the tool's arguments");
        }
        let (id, parameters) = (&tool.tool.id, &tool.parameters.by_name);
        let given = Draft(&self.chain.config).keys(&at);
        for name in given.iter().filter(|it| !parameters.contains_key(**it)) {
            let problem = format!("is not an argument of `{id}`");
            let finding = Finding { problem, ..Finding::wrong_key(pointer(&at, name)) };
            self.advise(finding, did_you_mean(name, parameters.keys().map(String::as_str)));
        }
        for (name, _) in parameters.iter().filter(|(_, it)| it.is_required()) {
            if !(given.contains(&name.as_str()) || (takes_key && name == KEY)) {
                self.error(&at, format!("must give `{name}`, which `{id}` requires"));
            }
        }
        if let Some(key) = with.and_then(|it| it.get(KEY)).filter(|_| !tool.is_harmless()) {
            let is_by_item = key.references().any(|(_, it)| !matches!(it.root, Root::Step(_)));
            if step.get("for_each").is_some() && !is_by_item {
                let finding = Finding::error(&key.pointer, "is the same for every item");
                self.findings.push(finding.help("remove it, and each gets a key of its own"));
            }
        }
    }

    fn items(&mut self, step: &Template) -> Option<usize> {
        let (list, most) = (step.get("for_each"), step.get("max_items"));
        let is_list = |it: &Template| match &it.shape {
            Shape::Text(pieces) => matches!(pieces[..], [Piece::Argument(_) | Piece::Reference(_)]),
            shape => matches!(shape, Shape::List(_)),
        };
        if let Some(list) = list.filter(|it| !is_list(it)) {
            self.error(&list.pointer, "must be a list, or one placeholder for a list");
        }
        let Some(most) = most else { return list.map(|_| limits::ITEMS) };
        let count = crate::value::as_text(&Draft(most).fixed()).parse().ok();
        let count = count.filter(|it| (1..=limits::MOST_ITEMS).contains(it));
        match (list, count) {
            (None, _) => self.error(&most.pointer, "has no effect without `for_each`"),
            (_, None) => {
                self.error(&most.pointer, format!("must be from 1 to {}", limits::MOST_ITEMS))
            }
            _ => {}
        }
        list.map(|_| count.unwrap_or(limits::ITEMS))
    }

    /// Text such as `"{price} < 5"` is never empty, so it would let the step run whatever the price.
    fn condition(&mut self, step: &Template) {
        let Shape::Map(keys) = &step.shape else { return };
        let Some(condition) = keys.get("if") else { return };
        let is_sound = match &condition.shape {
            Shape::Fixed(value) => value.is_boolean(),
            Shape::Text(pieces) => {
                matches!(&pieces[..], [only] if !matches!(only, Piece::Literal(_)))
            }
            Shape::List(_) => false,
            Shape::Map(tests) => {
                let known = [&COMPARISONS[..], &["value"]].concat();
                let config = Draft(&self.chain.config);
                self.findings.extend(config.unknown_keys(&condition.pointer, &known));
                tests.contains_key("value") && tests.len() > 1
            }
        };
        if !is_sound {
            let finding =
                Finding::error(&condition.pointer, "must be one placeholder, or a comparison");
            let help = r#"write `{value: "{steps.quote.body.price}", at_most: 5}`, or with `at_least`, `equals` or `not_equals`"#;
            self.findings.push(finding.help(help));
        }
    }

    /// Only the first `earlier` steps have run by the time that `template` is filled in.
    fn references(&mut self, template: &Template, earlier: usize, has_item: bool) {
        let ids = Vec::from_iter(self.ids.iter().map(|it| it.clone().unwrap_or_default()));
        for (at, reference) in template.references() {
            let written = &reference.written;
            let (problem, help) = match &reference.root {
                Root::Step(id) if ids.iter().take(earlier).any(|it| it == id) => continue,
                Root::Step(id) if ids.contains(id) => {
                    (format!("`{written}` is about a step that has not run yet"), None)
                }
                Root::Step(id) => (
                    format!("no step has the id `{id}`"),
                    did_you_mean(id, ids.iter().map(String::as_str)),
                ),
                _ if has_item => continue,
                _ => (format!("`{written}` is only for a step that has `for_each`"), None),
            };
            self.advise(Finding::error(at, problem), help);
        }
        for (at, piece) in template.pieces() {
            let Piece::Literal(text) = piece else { continue };
            let braced = text.split('{').skip(1).filter_map(|it| Some(it.split_once('}')?.0));
            for name in
                braced.filter(|it| self.was_meant_as_reference(it, &ids)).collect::<Vec<_>>()
            {
                let finding = Finding::error(
                    at,
                    format!("`{{{name}}}` is no placeholder, so it stays as text"),
                );
                self.findings.push(finding.help("an earlier step's output is `{steps.ID.field}`"));
            }
        }
    }

    fn was_meant_as_reference(&self, name: &str, ids: &[String]) -> bool {
        let is_root = |word: &str| {
            word.eq_ignore_ascii_case("step")
                || (word.eq_ignore_ascii_case("steps") && !name.starts_with("steps."))
                || ids.iter().any(|it| it == word)
                || self.chain.parameters.by_name.contains_key(word)
        };
        name.trim().split_once('.').is_some_and(|(first, _)| is_root(first))
    }

    fn rest_of_config(&mut self) {
        let config = &self.chain.config;
        if let Some(result) = config.get("result") {
            self.references(result, usize::MAX, false);
            for taken in RESULT_KEYS.into_iter().filter(|it| result.get(it).is_some()) {
                let problem = "is part of every run's result".to_owned();
                let finding = Finding { problem, ..Finding::wrong_key(pointer("/result", taken)) };
                self.findings.push(finding.help("give it another name"));
            }
        }
        for key in [KEY, "timeout"] {
            config.get(key).into_iter().for_each(|it| self.references(it, 0, false));
        }
        let timeout = config.get("timeout").map(|it| Draft(it).fixed()).filter(|it| !it.is_null());
        timeout
            .and_then(|it| seconds::read(&it).err())
            .into_iter()
            .for_each(|why| self.error("/timeout", why));
    }
}

fn steps_of(chain: &Chain) -> &[Template] {
    chain.config.get("steps").map_or(&[], Template::items)
}

fn has_work(chain: &Chain) -> bool {
    chain.plan.as_ref().is_none_or(|plan| !plan.steps.is_empty())
}

fn fixed_text(step: &Template, key: &str) -> Option<String> {
    Draft(step.get(key)?).fixed().as_str().map(str::to_owned)
}

/// A mistake at the pointer `at` of the merged config, shown in the tool's own file.
pub(super) fn mistake(chain: &Chain, at: &str, in_key: bool, problem: String) -> Mistake {
    let (tool, place) = (&chain.tool, format!("/config{at}"));
    let top = config_file::pointer_keys(at).next().unwrap_or_default();
    let origin = chain.origin(&pointer("", &top));
    if origin.link.label() != tool.label() {
        let (field, origin) = (field_name(&merged_config(&chain.links), at), origin.place());
        let problem = format!("inherits `config.{field}` from `{origin}`: {problem}");
        tool.document.mistake(tool.executor().1, problem)
    } else if in_key {
        tool.document.key_mistake(&place, problem)
    } else {
        tool.document.mistake(&place, problem)
    }
}
