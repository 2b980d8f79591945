//! `bursar import` writes tools that send what the description says, and nothing else.

use serde_json::{Value, json};
use tests::{Json, Project, Reply, Upstream, payment, stranger};

const PETS: &str = r##"openapi: 3.1.0
info: {title: "${HOME}", version: 1}
servers: [{url: "SERVER/{version}", variables: {version: {default: v1}}}]
security: [{token: []}]
paths:
  /pets/{ids}/{shade}/${id}:
    parameters:
      - {name: ids, in: path, required: true, schema: {type: array, items: {type: string}}}
      - {name: shade, in: path, required: true, style: matrix, schema: {type: string}}
    get:
      operationId: pets/find
      description: "Uses ${HOME} and {id}.\n\nMore."
      tags: [reading]
      parameters:
        - $ref: "#/components/parameters/Tags"
        - {name: sizes, in: query, explode: false, schema: {type: array, items: {type: integer}}}
        - {name: kinds, in: query, style: pipeDelimited, schema: {type: array, items: {type: string}}}
        - {name: age, in: query, style: deepObject, schema: {type: object, properties: {min: {type: integer}}}}
        - {name: page, in: query, schema: {type: object, properties: {limit: {type: integer}}}}
        - {name: ids, in: header, schema: {type: array, items: {type: integer}}}
        - {name: theme, in: cookie, schema: {type: string}}
  /pets:
    post:
      operationId: addPet
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
    put:
      operationId: signIn
      security: []
      requestBody:
        content: {application/x-www-form-urlencoded: {schema: {properties: {user name: {type: string}}}}}
    patch:
      operationId: upload
      requestBody: {content: {image/png: {}}}
    delete:
      operationId: x402_pay
components:
  securitySchemes: {token: {type: http, scheme: bearer}}
  parameters: {Tags: {name: tags, in: query, schema: {type: array, items: {type: string}}}}
  schemas:
    Pet:
      allOf: [{required: [name], properties: {id: {type: integer, readOnly: true}, name: {type: string}}}]
      properties: {mother: {$ref: "#/components/schemas/Pet"}}
"##;

fn names(project: &Project, folder: &str) -> Vec<String> {
    let files = project.files(&format!("project/.ai/tools/{folder}"));
    files.iter().map(|it| it.file_stem().unwrap().to_str().unwrap().to_owned()).collect()
}

#[test]
fn imported_tools_send_each_parameter_in_its_style() {
    let (project, api) = (Project::new(), Upstream::new(|_| Reply::With("200 OK", String::new())));
    project.write("project/pets.yaml", PETS.replace("SERVER", &api.url()));
    let bursar = project.bursar().env("PETS_TOKEN", "t0ken");

    bursar.run(&["import", "pets.yaml"]).exits(0).says(&[
        "Wrote 3 tools",
        "skipped upload: its body is `image/png`",
        "skipped x402_pay: another tool has that id",
        "partly pets_find: its cookie parameter `theme`",
        "Set PETS_TOKEN",
    ]);

    bursar.run(&["check"]).exits(0).says(&["0 errors, 0 warnings"]);
    let mut server = bursar.serve();
    let find = json!({
        "ids": ["a/b", "c,d"], "shade": "red", "id": "HOME", "tags": ["x", "y"], "sizes": [1, 2], "kinds": ["k", "l"],
        "age": {"min": 3}, "limit": 5, "header_ids": [7, 8],
    });
    server.call("pets_find", find).result();
    server.call("addPet", json!({"name": "Rex", "mother": {"name": "Bo"}})).result();
    assert_eq!(
        server.call("addPet", json!({"id": 1})).faulty_fields("INVALID_INPUT"),
        ["id", "name"]
    );
    server.call("signIn", json!({"user_name": "a&b"})).result();

    let [found, added, signed_in] = &api.requests()[..] else { panic!("{:?}", api.requests()) };
    let query = "tags=x&tags=y&age[min]=3&limit=5&sizes=1,2&kinds=k%7Cl";
    assert_eq!(found.target(), format!("/v1/pets/a%2Fb,c%2Cd/;shade=red/%24HOME?{query}"));
    assert_eq!(
        (found.header("ids"), found.header("authorization")),
        (Some("7,8"), Some("Bearer t0ken"))
    );
    assert_eq!(
        added.body.parse::<Value>().unwrap(),
        json!({"name": "Rex", "mother": {"name": "Bo"}})
    );
    assert_eq!((&*signed_in.body, signed_in.header("authorization")), ("user%20name=a%26b", None));
    assert!(server.tools().each("description").contains(&"Uses ${HOME} and {id}."));
}

#[test]
fn flags_choose_operations_and_nothing_is_overwritten() {
    let project = Project::new();
    let site = Upstream::new(|_| Reply::With("200 OK", PETS.replace("SERVER", "")));
    let import = |flags: &[&str]| {
        project.bursar().run(&[&["import", &site.url(), "--name", "pets"], flags].concat())
    };

    import(&["--dry-run"]).exits(0).says(&["Would write 3 tools"]);
    import(&["--only", "none*"]).exits(1).says(&["no operation was chosen"]);
    assert!(names(&project, "pets").is_empty());
    import(&["--tag", "reading"]).exits(0);
    assert!(
        project
            .read("project/.ai/tools/pets/pets_api.yaml")
            .contains(&format!("{}/v1", site.url()))
    );
    project.configure("tools/pets/pets_find.yaml", "# Mine\nexecutor_id: pets_api\n");
    import(&["--method", "get,post"]).exits(0).says(&["Wrote 1 tool", "1 already there"]);

    assert_eq!(names(&project, "pets"), ["addPet", "pets_api", "pets_find"]);
    assert!(project.read("project/.ai/tools/pets/pets_find.yaml").starts_with("# Mine"));
}

#[test]
fn a_paid_tool_pays_no_more_than_its_pinned_amount() {
    let project = Project::new();
    let operation = json!({"operationId": "forecast", "parameters": [{"name": "max_amount", "in": "query", "schema": {"type": "string"}}]});
    let description = json!({"openapi": "3.0.3", "servers": [{"url": "https://seller.sandbox.test"}], "paths": {"/forecast": {"get": operation}}});
    project.write("project/weather.json", description.to_string());
    for (prefix, most) in [("fair_", "0.01 USDC"), ("mean_", "0.005 USDC")] {
        project
            .bursar()
            .run(&["import", "weather.json", "--prefix", prefix, "--max-amount", most])
            .exits(0);
    }
    project.bursar().run(&["check"]).exits(0).says(&["0 errors, 0 warnings"]);

    let asked = json!({"idempotency_key": "k", "query_max_amount": "9 USDC"});
    project.call("mean_forecast", asked.clone()).error("POLICY_VIOLATION");
    project
        .call("mean_forecast", asked.with(json!({"max_amount": "9 USDC"})))
        .error("INVALID_INPUT");
    assert_eq!(project.call("fair_forecast", asked).result()["payment"]["amount"], "0.01 USDC");
}

#[test]
fn the_tools_of_an_mcp_server_are_imported_by_its_url_or_its_program() {
    let (theirs, project, vendor) = (Project::new(), Project::new(), stranger());
    let token = crate::http::issue(&theirs.bursar(), "guest");
    let (server, bursar) =
        (crate::http::Server::start(&theirs.bursar(), &[]), project.bursar().env("GUEST", &token));

    bursar
        .run(&["import", "--mcp", &server.url(), "--token-variable", "GUEST", "--prefix", "far_"])
        .exits(0)
        .says(&["0 skipped"]);
    let program = project.bursar().command(&[]).get_program().to_str().unwrap().to_owned();
    let words = [
        "import",
        "--mcp",
        "--only",
        "x402_*balance",
        "--prefix",
        "near_",
        "--",
        &program,
        "serve",
    ];
    project.unconfigured().run(&words).exits(0).says(&["Wrote 1 tool"]);

    bursar.run(&["check"]).exits(0).says(&["0 errors, 0 warnings"]);
    bursar.call("far_x402_pay", payment("1 USDC", vendor, "k")).result();
    assert_eq!(theirs.cluster().usdc(vendor), 1_000_000);
    let balance = bursar.call("near_x402_query_balance", json!({})).result();
    assert_eq!(balance["structuredContent"]["result"]["network"], "sandbox");
}
