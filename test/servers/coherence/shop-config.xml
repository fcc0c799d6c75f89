<cache-config xmlns="http://xmlns.oracle.com/coherence/coherence-cache-config">
  <caching-scheme-mapping>
    <cache-mapping><cache-name>*</cache-name><scheme-name>shop</scheme-name></cache-mapping>
  </caching-scheme-mapping>
  <caching-schemes>
    <distributed-scheme>
      <scheme-name>shop</scheme-name>
      <service-name>Shop</service-name>
      <partition-count>7</partition-count>
      <backing-map-scheme><local-scheme/></backing-map-scheme>
    </distributed-scheme>
  </caching-schemes>
</cache-config>
