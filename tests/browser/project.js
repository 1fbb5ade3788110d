// A dbt project of 800 models, beside a database and a script, in which one column reaches 320 models.

import { repository } from "./support.js";

export const AREAS = ["finance", "growth", "legal", "people", "product", "sales", "support"];
export const range = (length) => [...Array(length).keys()];

export function largeProject() {
  const files = {
    "dbt_project.yml": `name: big
seeds:
  big:
    +column_types:
      id: "{% if target.type == 'bigquery' %} int64 {% else %} bigint {% endif %}"
`,
    "seeds/accounts.csv": "id,email,amount\n1,a,2\n",
    "db/schema.sql": "create table visits (id int, phone text);",
    "jobs/report.py":
      'import csv, logging\nfor row in csv.DictReader(open("in.csv")):\n    logging.info(row["id"])\n',
  };
  const model = (path, parent, columns = "id, email, amount") =>
    (files[`models/${path}.sql`] = `select ${columns} from {{ ref('${parent}') }}`);
  model("staging/stg_accounts", "accounts");
  model("core/hub", "stg_accounts");
  // The hub has 63 consumers, of which one makes 15 columns of its key.
  model(
    "core/wide",
    "hub",
    range(15)
      .map((n) => `id + ${n} as key_${n}`)
      .join(", "),
  );
  for (const n of range(62)) model(`intermediate/${AREAS[n % 7]}/int_${n}`, "hub");
  for (const n of range(248)) model(`marts/${AREAS[n % 7]}/mart_${n}`, `int_${n % 62}`);
  for (const n of range(9)) model(`exports/export_${n}`, `mart_${n}`);
  // The rest has nothing to do with the hub.
  files["models/staging/stg_days.sql"] = "select 1 as day";
  for (const n of range(477)) model(`reports/${AREAS[n % 7]}/report_${n}`, "stg_days", "day");
  return repository(files);
}
