#!/bin/bash
# Runs in the lab's root. All state is in /run/lab, which starts as a copy of what `migrate` left in /var/lib/lab.
set -euo pipefail
state=/run/lab
logs=/var/log/lab

start_database() {
    mariadbd --no-defaults --user=root --datadir=$state/mysql --socket=/run/mysql.sock --skip-networking --skip-grant-tables \
        --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=0 --innodb-use-native-aio=0 --max-connections=500 \
        --character-set-server=utf8mb3 --innodb-snapshot-isolation=0 &> $logs/mariadb.log &
    until mariadb-admin --socket=/run/mysql.sock ping &> /dev/null; do
        kill -0 $!
        sleep 0.2
    done
}

database() { echo "mysql+pymysql://root@localhost/$1?unix_socket=/run/mysql.sock"; }

# Each service has what all share, then its own.
configure() {
    local service section
    for service in keystone glance placement neutron nova cinder octavia; do
        {
            printf '[DEFAULT]\ntransport_url = fake:/\nstate_path = %s\nuse_stderr = true\n' $state
            printf '[%s]\nconnection = %s\n' database "$(database $service)" placement_database "$(database placement)" \
                api_database "$(database nova_api)"
            printf '[oslo_concurrency]\nlock_path = /tmp\n[oslo_middleware]\nenable_proxy_headers_parsing = true\n'
            for section in keystone_authtoken service_user service_auth placement neutron nova; do
                printf '[%s]\nauth_type = password\nauth_url = http://127.0.0.1:5000/v3\n' $section
                printf '%s = admin\n' username password project_name
                printf '%s = default\n' user_domain_id project_domain_id
            done
            cat /lab/settings/$service.conf
        } > /run/$service.conf
    done
}

migrate() {
    ip link set lo up
    mkdir $state
    mariadb-install-db --no-defaults --user=root --datadir=$state/mysql --skip-test-db --innodb-log-file-size=16M > /dev/null
    start_database
    printf 'create database %s;' keystone glance placement neutron nova nova_api nova_cell0 cinder octavia |
        mariadb --socket=/run/mysql.sock
    manage() { echo "Migrating: $*" && "$1-manage" --config-file "/run/${1%-db}.conf" "${@:2}" &>> $logs/migrate.log; }
    manage keystone db_sync
    manage keystone fernet_setup --keystone-user root --keystone-group root
    manage keystone bootstrap --bootstrap-password admin --bootstrap-region-id RegionOne \
        --bootstrap-internal-url http://127.0.0.1:5000/v3
    manage glance db_sync
    manage placement db sync
    manage neutron-db upgrade heads
    manage nova api_db sync
    manage nova cell_v2 map_cell0 --database_connection "$(database nova_cell0)"
    manage nova cell_v2 create_cell --name cell1
    manage nova db sync
    manage cinder db sync
    manage octavia-db upgrade head
    openssl req -x509 -newkey rsa:2048 -noenc -days 3650 -subj /CN=amphorae -keyout $state/amphora-ca.key \
        -out $state/amphora-ca.pem 2> /dev/null
    mariadb-admin --socket=/run/mysql.sock shutdown
    wait
    cp -a $state /var/lib/lab.partial
    mv /var/lib/lab.partial /var/lib/lab
}

serve() {
    cp -a /var/lib/lab $state
    start_database
    for service in keystone glance placement neutron nova cinder octavia; do
        python3 -P /lab/serve.py $service &> $logs/$service.log &
    done
    wait -n
}

printf '127.0.0.1 localhost %s\n' "$(uname -n)" > /etc/hosts
configure
case $1 in
migrate) migrate ;;
serve) serve ;;
esac
