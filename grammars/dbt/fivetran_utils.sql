{# Stand-ins for fivetran_utils. #}

{% macro fill_staging_columns(source_columns, staging_columns) %}
  {%- set present = source_columns | map(attribute='name') | map('lower') | list %}
  {%- for column in staging_columns %}
    {%- set name = fieldtrace.name(column.name) %}
    {{ name if column.name | lower in present else 'cast(null as ' ~ column.datatype ~ ')' }} as {{ column.alias or name }}{{ ',' if not loop.last }}
  {%- endfor %}
{% endmacro %}

{% macro source_relation(union_schema_variable='union_schemas', union_database_variable='union_databases') -%}
  , {{ '_dbt_source_relation' if var(union_schema_variable, none) or var(union_database_variable, none) else "''" }} as source_relation
{%- endmacro %}

{% macro union_data(table_identifier, database_variable, schema_variable, default_database, default_schema, default_variable) -%}
  select * from {{ var(default_variable, none) or source(default_schema, table_identifier) }}
{%- endmacro %}

{% macro union_relations(relations) %}{{ dbt_utils.union_relations(relations, **kwargs) }}{% endmacro %}

{% macro add_pass_through_columns(base_columns, pass_through_var) %}
  {%- for column in pass_through_var or [] %}
    {%- set entry = {'name': column.name if column is mapping else column, 'datatype': dbt.type_string()} %}
    {%- if column is mapping and column.alias %}{% do entry.update(alias=column.alias) %}{% endif %}
    {%- do base_columns.append(entry) %}
  {%- endfor %}
{% endmacro %}

{% macro fill_pass_through_columns(pass_through_variable) %}
  {%- for field in var(pass_through_variable, none) or [] %}
    {%- set name = (field.alias or field.name) if field is mapping else field %}
    , {{ field.transform_sql or name }} as {{ name }}
  {%- endfor %}
{% endmacro %}

{% macro persist_pass_through_columns(pass_through_variable, identifier=none, transform='') %}
  {%- for field in var(pass_through_variable, none) or [] %}
    {%- set name = (field.alias or field.name) if field is mapping else field %}
    , {{ transform }}({{ identifier ~ '.' if identifier }}{{ name }}) as {{ name }}
  {%- endfor %}
{% endmacro %}

{% macro enabled_vars(vars) %}
  {% for name in vars if not var(name, true) %}{{ return(false) }}{% endfor %}{{ return(true) }}
{% endmacro %}
{% macro enabled_vars_one_true(vars) %}
  {% for name in vars if var(name, false) %}{{ return(true) }}{% endfor %}{{ return(false) }}
{% endmacro %}

{% macro pivot_json_extract(string, list_of_properties) %}
  {%- for property in list_of_properties %}
    {%- set name = (property.alias or property.name) if property is mapping else property %}
    json_value({{ string }}, '') as {{ name | replace(' ', '_') | replace('.', '_') | lower }}{{ ',' if not loop.last }}
  {%- endfor %}
{% endmacro %}

{% macro string_agg(field_to_agg, delimiter) %}string_agg({{ field_to_agg }}, {{ delimiter }}){% endmacro %}
{% macro array_agg(field_to_agg) %}array_agg({{ field_to_agg }}){% endmacro %}
{% macro max_bool(boolean_field) %}bool_or({{ boolean_field }}){% endmacro %}
{% macro ceiling(num) %}ceiling({{ num }}){% endmacro %}
{% macro try_cast(field, type) %}try_cast({{ field }} as {{ type }}){% endmacro %}
{% macro json_extract(string, string_path) %}json_value({{ string }}, '{{ string_path }}'){% endmacro %}
{% macro json_parse(string, string_path) %}json_value({{ string }}, '{{ string_path | join('.') }}'){% endmacro %}
{% macro extract_url_parameter(field, url_parameter) %}url_extract_parameter({{ field }}, '{{ url_parameter }}'){% endmacro %}
{% macro timestamp_add(datepart, interval, from_timestamp) %}{{ dbt.dateadd(datepart, interval, from_timestamp) }}{% endmacro %}
{% macro timestamp_diff(first_date, second_date, datepart) %}{{ dbt.datediff(first_date, second_date, datepart) }}{% endmacro %}
{% macro fivetran_date_spine(datepart, start_date, end_date) %}{{ dbt.date_spine(datepart, start_date, end_date) }}{% endmacro %}
{% macro first_value(first_value_field, partition_field, order_by_field, order='asc') -%}
  first_value({{ first_value_field }}) over (partition by {{ partition_field }} order by {{ order_by_field }})
{%- endmacro %}
{% macro percentile(percentile_field, partition_field, percent) -%}
  percentile_cont({{ percent }}) within group (order by {{ percentile_field }})
{%- endmacro %}

{% macro union_connections(connection_dictionary, single_source_name, single_table_name) -%}
  {%- for connection in var(connection_dictionary, none) or [{'name': single_source_name}] %}
    {{ 'union all' if not loop.first }} select * from {{ source(connection.name, single_table_name) }}
  {%- endfor %}
{%- endmacro %}

{% macro apply_source_relation(package_name=none) %}, '' as source_relation{% endmacro %}

{% macro partition_by_source_relation(package_name, has_other_partitions='yes', alias=none) -%}
  {%- if var(package_name ~ '_sources', []) | length > 1 %}
    {{ ',' if has_other_partitions == 'yes' else 'partition by' }} {{ alias ~ '.' if alias }}source_relation
  {%- endif %}
{%- endmacro %}
