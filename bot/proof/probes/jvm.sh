# Maven and Gradle write JUnit files by themselves. This passes the request on to them, and collects the files.

gradle_script="${GRADLE_USER_HOME:-$HOME/.gradle}/init.d/autodev.gradle"

is_jvm_project() {
    for file in pom.xml */pom.xml */*/pom.xml *.gradle *.gradle.kts */*.gradle */*.gradle.kts; do
        [ -f "$file" ] && return 0
    done
    return 1
}

prepare_jvm() {
    # Unlike options on the command line, these are not passed on to the tests as properties.
    options=
    [ "$on_failure" = continue ] && options="-Dmaven.test.failure.ignore=true"
    [ "$on_failure" = stop ] && options="-Dsurefire.skipAfterFailureCount=1"
    if [ -n "$java_classes" ]; then
        options="$options -Dtest=$java_classes -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"
    fi
    if [ -n "$tests_only" ]; then
        for plugin in jacoco checkstyle spotless.check pmd spotbugs rat animal.sniffer; do
            options="$options -D$plugin.skip=true"
        done
    fi
    [ -n "$options" ] && export MAVEN_OPTS="${MAVEN_OPTS-} $options"

    mkdir -p "${gradle_script%/*}"
    {
        echo "def onFailure = '$on_failure', classes = '$java_classes'.tokenize(',')"
        cat "$AUTODEV_PROBES/init.gradle"
    } >"$gradle_script"
}

collect_jvm_reports() {
    rm -f "$gradle_script"
    # A file from before this run, such as one that came with the commit, proves nothing.
    find . \( -name .git -o -name node_modules \) -prune -o -type f -newer "$AUTODEV_PROBES/command.sh" \
        \( -path '*/surefire-reports/TEST-*.xml' -o -path '*/failsafe-reports/TEST-*.xml' \
        -o -path '*/test-results/*/TEST-*.xml' \) -print0 | sort -z >"$AUTODEV_PROBES/found"
    [ -s "$AUTODEV_PROBES/found" ] || return 0
    # One report, with a null byte after each file.
    xargs -0 sh -c 'for file; do cat "$file"; printf "\0"; done' sh <"$AUTODEV_PROBES/found" >"$(new_report JUnit)"
}
