{# Stand-ins for dbt_utils. Those named in `preferred` run even where the package is installed,
   because the real ones ask the warehouse. Older releases held dbt's cross-database macros too. #}

{% set preferred = [
  'star', 'union_relations', 'date_spine', 'get_column_values', 'get_single_value',
  'get_query_results_as_dict', 'get_relations_by_pattern', 'get_relations_by_prefix',
  '_is_relation', '_is_ephemeral'
] %}
{% set falls_back_to = ['dbt'] %}

{% macro _is_relation(obj, macro) %}{% endmacro %}
{% macro _is_ephemeral(obj, macro) %}{% endmacro %}
{% macro log_info(message) %}{% endmacro %}
{% macro pretty_log_format(message) %}{{ message }}{% endmacro %}
{% macro pretty_time(format) %}{{ run_started_at }}{% endmacro %}
{% macro current_timestamp_in_utc() %}now(){% endmacro %}
{% macro identifier(value) %}{{ adapter.quote(value) }}{% endmacro %}
{% macro get_table_types_sql() %}table_type as table_type{% endmacro %}

{% macro generate_surrogate_key(field_list) -%}
  md5(concat({% for field in field_list %}coalesce(cast({{ field }} as {{ dbt.type_string() }}), ''){{ ', ' if not loop.last }}{% endfor %}))
{%- endmacro %}

{% macro surrogate_key(field_list) -%}
  {{ dbt_utils.generate_surrogate_key([field_list] + varargs | list if field_list is string else field_list) }}
{%- endmacro %}

{% macro group_by(n) %}group by {{ range(1, n + 1) | join(', ') }}{% endmacro %}

{% macro safe_add(field_list) -%}
  {%- for field in ([field_list] + varargs | list if field_list is string else field_list) %}coalesce({{ field }}, 0){{ ' + ' if not loop.last }}{% endfor -%}
{%- endmacro %}
{% macro safe_subtract(field_list) %}{% for field in field_list %}coalesce({{ field }}, 0){{ ' - ' if not loop.last }}{% endfor %}{% endmacro %}
{% macro safe_divide(numerator, denominator) %}({{ numerator }}) / nullif(({{ denominator }}), 0){% endmacro %}
{% macro width_bucket(expr, min_value, max_value, num_buckets) %}width_bucket({{ expr }}, {{ min_value }}, {{ max_value }}, {{ num_buckets }}){% endmacro %}
{% macro haversine_distance(lat1, lon1, lat2, lon2, unit='mi') %}haversine({{ lat1 }}, {{ lon1 }}, {{ lat2 }}, {{ lon2 }}){% endmacro %}

{% macro get_url_host(field) %}url_extract_host({{ field }}){% endmacro %}
{% macro get_url_path(field) %}url_extract_path({{ field }}){% endmacro %}
{% macro get_url_parameter(field, url_parameter) %}url_extract_parameter({{ field }}, '{{ url_parameter }}'){% endmacro %}

{% macro slugify(string) %}
  {% set slug = modules.re.sub('[^a-z0-9_]+', '', modules.re.sub('[ -]+', '_', string | lower)) %}
  {{ return(modules.re.sub('^([0-9])', '_\\1', slug)) }}
{% endmacro %}

{% macro get_filtered_columns_in_relation(from, except=[]) %}
  {% set unwanted = except | map('lower') | list %}
  {% set names = [] %}
  {% for column in adapter.get_columns_in_relation(from) if column.name | lower not in unwanted %}
    {% do names.append(column.name) %}
  {% endfor %}
  {{ return(names) }}
{% endmacro %}

{% macro star(from, relation_alias=false, except=[], prefix='', suffix='', quote_identifiers=true) -%}
  {%- set unwanted = except | map('lower') | list -%}
  {%- for column in adapter.get_columns_in_relation(from) if column.name | lower not in unwanted -%}
    {% if relation_alias %}{{ relation_alias }}.{% endif %}{{ column.quoted }}
    {%- if prefix or suffix %} as {{ fieldtrace.name(prefix ~ column.name ~ suffix) }}{% endif %}{{ ', ' if not loop.last }}
  {%- else %}*{% endfor -%}
{%- endmacro %}

{% macro union_relations(relations, column_override=none, include=[], exclude=[], source_column_name='_dbt_source_relation', where=none) %}
  {%- set unwanted = exclude | map('lower') | list %}
  {%- set wanted = include | map('lower') | list %}
  {%- for relation in relations %}
    {%- set columns = adapter.get_columns_in_relation(relation) %}
    {%- set listed = columns | rejectattr('is_unlisted') | map(attribute='name') | map('lower') | list %}
    {%- set items = ["'' as " ~ source_column_name] if source_column_name else [] %}
    {%- for column in columns if column.name | lower not in unwanted %}
      {%- if column.is_unlisted and wanted %}
        {%- do items.extend(include | reject('in', listed) if wanted == include | list else wanted | reject('in', listed)) %}
      {%- elif column.is_unlisted or not wanted or column.name | lower in wanted %}
        {%- set type = none if column.is_unlisted else (column_override or {}).get(column.name) %}
        {%- do items.append('cast(' ~ column.quoted ~ ' as ' ~ type ~ ') as ' ~ column.quoted if type else column.quoted) %}
      {%- endif %}
    {%- endfor %}
    (select {{ items | join(', ') }} from {{ relation }}{% if where %} where {{ where }}{% endif %})
    {{ 'union all by name' if not loop.last }}
  {%- endfor %}
{% endmacro %}

{% macro pivot(column, values, alias=true, agg='sum', cmp='=', prefix='', suffix='', then_value=1, else_value=0, quote_identifiers=true, distinct=false) %}
  {%- for value in values %}
    {{ agg }}({{ 'distinct' if distinct }} case when {{ column }} {{ cmp }} '{{ dbt.escape_single_quotes(value) }}' then {{ then_value }} else {{ else_value }} end)
    {%- if alias %} as {{ adapter.quote(prefix ~ value ~ suffix) if quote_identifiers else dbt_utils.slugify(prefix ~ value ~ suffix) }}{% endif %}{{ ',' if not loop.last }}
  {%- endfor %}
{% endmacro %}

{% macro unpivot(relation=none, cast_to='varchar', exclude=none, remove=none, field_name='field_name', value_name='value', quote_identifiers=false, table=none) %}
  {%- set from = relation or table %}
  {%- set spared = ((exclude or []) + (remove or [])) | map('lower') | list %}
  {%- for column in adapter.get_columns_in_relation(from) if column.name | lower not in spared %}
    select {% for kept in exclude or [] %}{{ kept }}, {% endfor %}'' as {{ field_name }}, cast({{ column.quoted }} as {{ cast_to }}) as {{ value_name }}
    from {{ from }} {{ 'union all' if not loop.last }}
  {%- endfor %}
{% endmacro %}

{% macro deduplicate(relation, partition_by, order_by) %}
  select * from {{ relation }} qualify row_number() over (partition by {{ partition_by }} order by {{ order_by }}) = 1
{% endmacro %}

{% macro date_spine(datepart, start_date, end_date) %}{{ dbt.date_spine(datepart, start_date, end_date) }}{% endmacro %}

{% macro nullcheck(cols) %}{% for col in cols %}nullif({{ col.name }}, '') as {{ col.name }}{{ ', ' if not loop.last }}{% endfor %}{% endmacro %}
{% macro nullcheck_table(relation) %}select {{ dbt_utils.nullcheck(adapter.get_columns_in_relation(relation)) }} from {{ relation }}{% endmacro %}

{% macro get_column_values(table, column) %}{{ return(fieldtrace.data('get_column_values')) }}{% endmacro %}
{% macro get_single_value(query) %}{{ return(fieldtrace.data('get_single_value')) }}{% endmacro %}
{% macro get_query_results_as_dict(query) %}{{ return(fieldtrace.data('get_query_results_as_dict')) }}{% endmacro %}

{% macro get_relations_by_pattern(schema_pattern, table_pattern, exclude='') %}
  {{ return(fieldtrace.relations_like(schema_pattern, table_pattern, exclude)) }}
{% endmacro %}
{% macro get_relations_by_prefix(schema, prefix, exclude='') %}
  {{ return(fieldtrace.relations_like(schema, prefix ~ '%', exclude)) }}
{% endmacro %}
