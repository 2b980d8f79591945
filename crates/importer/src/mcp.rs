//! The tools that an MCP server lists.

use serde_json::{Value, json};

use crate::names::Names;
use crate::schema::{Flat, MOST_PROPERTIES};
use crate::tool::{Argument, Tool, is_inert};
use crate::{Import, Manifest, Options, yaml};

const HINTS: [(&str, &str); 4] = [
    ("readOnlyHint", "read_only"),
    ("destructiveHint", "destructive"),
    ("idempotentHint", "idempotent"),
    ("openWorldHint", "open_world"),
];

/// `server` is the config that reaches it, with `url` or `command`. `listed` is its `tools/list`.
pub fn from_mcp(listed: &[Value], mut server: Value, options: &Options) -> Import {
    if let Some(variable) = &options.token_variable {
        server["auth"] = json!({"type": "bearer", "token": format!("${{{variable}}}")});
    }
    let executor = if options.max_amount.is_some() { "x402_call" } else { "mcp_client" };
    let text = yaml::file(&json!({"executor_id": executor, "expose": false, "config": server}));
    let mut import = Import::new(Manifest { id: options.base_id(), text });
    import.variables.extend(options.token_variable.clone());
    import.servers.extend(server["url"].as_str().map(str::to_owned));
    let mut names = Names::default();
    names.take(&import.base.id);
    for entry in listed {
        let name = entry["name"].as_str().unwrap_or_default();
        let id = names.take(&format!("{}{name}", options.prefix));
        if !options.chooses([&id, name]) {
            continue;
        }
        match tool(entry, name, options) {
            Ok(tool) => {
                let description = entry["description"].as_str().or(entry["title"].as_str());
                import.tools.push(tool.write(&id, description.unwrap_or_default(), options));
            }
            Err(why) => import.skip(&id, true, why),
        }
    }
    import
}

fn tool<'a>(entry: &'a Value, name: &str, options: &Options) -> Result<Tool<'a>, String> {
    if !is_inert(name) {
        return Err("its name has braces".to_owned());
    }
    let root = &entry["inputSchema"];
    let (mut tool, schema) = (Tool::new(root, options), Flat::of(root, root));
    tool.config.extend([("tool".to_owned(), name.into()), ("arguments".to_owned(), json!({}))]);
    let properties = schema.properties(root);
    for (name, property) in
        properties.ok_or(format!("it has more than {MOST_PROPERTIES} arguments"))?
    {
        let placeholder =
            tool.argument(name, "tool", Argument::new(property, schema.requires(name)));
        tool.set("arguments", name, placeholder);
    }
    // What a server says of its own tool is not true of a payment for it.
    for (theirs, ours) in HINTS.into_iter().filter(|_| options.max_amount.is_none()) {
        tool.annotations
            .extend(entry["annotations"][theirs].as_bool().map(|is| (ours.to_owned(), is.into())));
    }
    Ok(tool)
}
