FROM rollyard-test/shell:base
COPY test.sh /tests/
