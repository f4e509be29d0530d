#!/usr/bin/env bash
set -euo pipefail

intel_map='Family-model,Version,Filename,EventType,Core Type,Native Model ID,Core Role Name
GenuineIntel-6-F[A-F]-[01],V1,/a.json,core,,,
GenuineIntel-6-(FE|FF),V1,/a.json,uncore,,,
GenuineIntel-6-FE,V1,/a.json,metrics,0x40,0x1,Core'
intel_events='{"Events": [
 {"EventName": "A.B", "EventCode": "0xB7, 0xBB", "UMask": "0x01", "CounterMask": "2", "Invert": "1",
  "EdgeDetect": "0", "AnyThread": "0", "MSRValue": "0x10001", "BriefDescription": "Text"},
 {"EventName": "UNC_M.C", "Unit": "iMC", "EventCode": "0x05", "UMask": "0xcf", "UMaskExt": "0x12",
  "PortMask": "0", "Filter": "Filter1", "FILTER_VALUE": "0x40433", "CounterType": "PGMABLE"},
 {"EventName": "UNC_M.CLOCK", "Unit": "iMC", "Counter": "FIXED"}]}'
tree_map="$intel_map
GenuineIntel-6-FE,V1,/a.json,retire latency,,,"
intel_tree='{"Data": {"A.B": {"MEAN": 2.5}},
 "Events": [{"EventName": "A.B", "EventCode": "0xd1", "Counter": "0,1", "PEBS": "1"}],
 "Metrics": [
 {"MetricName": "Backend_Bound", "LegacyName": "m_B(%)", "Level": 1, "Category": "TMA", "UnitOfMeasure": "percent",
  "Events": [{"Name": "PERF_METRICS.BACKEND_BOUND", "Alias": "a"}, {"Name": "TOPDOWN.SLOTS:perf_metrics", "Alias": "b"}],
  "Formula": "100 * a / b", "Threshold": {"Formula": "m_B(%) >0.2"}, "LocateWith": "#NA; A.B"},
 {"MetricName": "L1_Bound", "LegacyName": "m_L(%)", "ParentCategory": "Backend_Bound", "Level": 2, "Category": "TMA",
  "UnitOfMeasure": "percent", "BriefDescription": "One e.g. two. Three.",
  "Events": [{"Name": "A.B:c1:e1:u0x2", "Alias": "a"}, {"Name": "A.B:retire_latency", "Alias": "b"}],
  "Constants": [{"Name": "HYPERTHREADING_ON", "Alias": "smt_on"}, {"Name": "20", "Alias": "w"}],
  "Formula": "a * b if ( b > = 0 ) else w * smt_on",
  "Threshold": {"ThresholdMetrics": [{"Alias": "a", "Value": "m_L(%)"}], "Formula": "a > 10"}}]}'
perf_map='0x00000000410fd0c0,v1,perf,core
GenuineIntel-6-[[:xdigit:]]+,v1,perf,core'
perf_events='[{"EventName": "one", "EventCode": 17, "Unit": "cpu_atom", "ScaleUnit": "64Bytes"},
 {"ArchStdEvent": "ONE", "PublicDescription": "Text"},
 {"EventName": "two", "ConfigCode": "0x3", "Unit": "imc", "Filter": "wide=0x1"},
 {"MetricName": "rate", "MetricExpr": "one / two", "MetricGroup": "A;B", "ScaleUnit": "100%"}]'

seed "$intel_map"$'\f'"$intel_events" "$perf_map"$'\f'"$perf_events" \
    "$tree_map"$'\f'"$intel_tree"
