#!/bin/bash
# Every add-on, as a team would use it. install.sh runs the first part in CI.
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

local_config 1 1
garboard create cluster --timeout 8m

# shellcheck source=tests/scenarios/team/lib.sh
source "$(dirname "$0")/team/lib.sh"
# shellcheck source=tests/scenarios/team/developer.sh
source "$(dirname "$0")/team/developer.sh"
# shellcheck source=tests/scenarios/team/habits.sh
source "$(dirname "$0")/team/habits.sh"
# shellcheck source=tests/scenarios/team/routes.sh
source "$(dirname "$0")/team/routes.sh"
# shellcheck source=tests/scenarios/team/monitoring.sh
source "$(dirname "$0")/team/monitoring.sh"
# shellcheck source=tests/scenarios/team/registry.sh
source "$(dirname "$0")/team/registry.sh"
# shellcheck source=tests/scenarios/team/sign-in.sh
source "$(dirname "$0")/team/sign-in.sh"
# shellcheck source=tests/scenarios/team/alerts.sh
source "$(dirname "$0")/team/alerts.sh"
